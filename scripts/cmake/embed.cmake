# embed_files(TARGET SYMBOL FILE...) compiles files, named from the project's root, into
# `const Embedded SYMBOL[]` (solver/base/embedded.h). The build runs this same file as a script to write the C.
if(CMAKE_SCRIPT_MODE_FILE)
  set(arrays "#include \"solver/base/embedded.h\"\n")
  set(table "")
  set(number 0)
  string(REPLACE "," ";" FILES "${FILES}")
  foreach(file IN LISTS FILES)
    file(READ ${ROOT}/${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char file${number}[] = {${bytes}0};\n")
    string(APPEND table "{\"${file}\", (const char *)file${number}},\n")
    math(EXPR number "${number} + 1")
  endforeach()
  file(WRITE ${OUTPUT} "${arrays}const Embedded ${SYMBOL}[] = {\n${table}{0, 0}};\n")
  return()
endif()

function(embed_files target symbol)
  set(output ${PROJECT_BINARY_DIR}/generated/${symbol}.c)
  set(script ${PROJECT_SOURCE_DIR}/scripts/cmake/embed.cmake)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE inputs)
  list(JOIN ARGN "," files)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${files} -DSYMBOL=${symbol} -DOUTPUT=${output} -P ${script}
    DEPENDS ${inputs} ${script}
    VERBATIM)
  add_library(${symbol} OBJECT ${output})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${symbol}>)
endfunction()
