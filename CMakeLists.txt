cmake_minimum_required(VERSION 3.18)
project(bellman VERSION 0.1.0 DESCRIPTION "Dynamic programming on a GPU or a CPU, with a proved error bound" LANGUAGES C)

option(BELLMAN_WERROR "Treat compiler warnings as errors" OFF)
option(BELLMAN_TESTS "Build the tests, if Check is found" ON)
set(BELLMAN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # so that an HDF5 from conda or a module is still found once installed
include(GNUInstallDirs)

# Conditions must be computed as written, so the compiler may not fuse a product with a sum.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math)
add_compile_definitions(_GNU_SOURCE BELLMAN_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
if(BELLMAN_WERROR)
  add_compile_options(-Werror)
endif()
if(BELLMAN_SANITIZE)
  add_compile_options(-fsanitize=${BELLMAN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${BELLMAN_SANITIZE})
endif()

find_package(Threads REQUIRED)
include(scripts/cmake/embed.cmake)

# Each folder adds its sources to this library.
add_library(bellman_core STATIC)
target_link_libraries(bellman_core PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
include(scripts/cmake/requirements.cmake)
foreach(folder solver gpu config output api app)
  add_subdirectory(${folder})
endforeach()
include(scripts/cmake/install.cmake)

if(BELLMAN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
