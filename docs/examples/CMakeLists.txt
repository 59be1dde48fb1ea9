# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_BELLMAN_IS_INSTALLED && cmake --build build && build/estimate
cmake_minimum_required(VERSION 3.18)
project(estimate LANGUAGES C)

find_package(bellman 0.1 REQUIRED)
add_executable(estimate estimate.c)
target_link_libraries(estimate PRIVATE bellman::bellman)
