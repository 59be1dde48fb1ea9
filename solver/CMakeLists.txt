file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/simd/[^/]*$")
target_sources(bellman_core PRIVATE ${sources})

file(GLOB simd_sources CONFIGURE_DEPENDS cpu/simd/*.c expr/simd/*.c solve/*/simd/*.c)
# These alone may fuse products with sums: they compute no condition of a model.
set_source_files_properties(
  cpu/simd/product.c solve/continuous/simd/linearised.c solve/distribution/simd/elimination.c
  solve/distribution/simd/relaxation.c solve/path/simd/tangent.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

function(add_instruction_set isa)
  add_library(simd_${isa} OBJECT ${simd_sources})
  target_compile_definitions(simd_${isa} PRIVATE ISA=${isa} $<$<BOOL:${HAVE_LIBMVEC}>:HAVE_LIBMVEC>)
  target_compile_options(simd_${isa} PRIVATE -fopenmp-simd ${ARGN})
  target_sources(bellman_core PRIVATE $<TARGET_OBJECTS:simd_${isa}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  include(CheckLibraryExists)
  check_library_exists(mvec _ZGVbN2v_log "" HAVE_LIBMVEC)
  target_link_libraries(bellman_core PUBLIC $<$<BOOL:${HAVE_LIBMVEC}>:mvec>)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
endif()
add_instruction_set(base)

find_path(CMINPACK_INCLUDE_DIR cminpack.h PATH_SUFFIXES cminpack-1)
find_library(CMINPACK_LIBRARY cminpack)
if(NOT CMINPACK_INCLUDE_DIR OR NOT CMINPACK_LIBRARY)
  message(FATAL_ERROR "cminpack was not found. Install libcminpack-dev (Debian, Ubuntu), or see docs/installation.md.")
endif()
target_include_directories(bellman_core SYSTEM PRIVATE ${CMINPACK_INCLUDE_DIR})
target_link_libraries(bellman_core PUBLIC ${CMINPACK_LIBRARY})
