# The Python package: in a wheel, or else ready to import from python/ in the build folder.
if(SKBUILD)
  target_compile_definitions(bellman_core PRIVATE BELLMAN_WHEEL)
  set_target_properties(bellman bellman_library PROPERTIES INSTALL_RPATH "$ORIGIN/../scipy_openblas32/lib")
  set_property(TARGET bellman_library PROPERTY VERSION) # a wheel cannot hold the links that versions bring
  set_property(TARGET bellman_library PROPERTY SOVERSION)
  install(TARGETS bellman bellman_library DESTINATION bellman)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/bellman)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/bellman_command ${package}_command SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS python/bellman/*.py)
foreach(file IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/libbellman.so ${PROJECT_BINARY_DIR}/bellman)
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
