# NVRTC compiles the kernels when a model is solved, so they are embedded as text and no toolkit is needed here.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/* ${PROJECT_SOURCE_DIR}/solver/kernel/*
     ${PROJECT_SOURCE_DIR}/solver/base/portable.h ${PROJECT_SOURCE_DIR}/solver/expr/variables.h ${PROJECT_SOURCE_DIR}/solver/expr/functions.h ${PROJECT_SOURCE_DIR}/solver/plan/operation.h)
target_sources(bellman_core PRIVATE ${sources})
embed_files(bellman_core kernel_sources ${kernels})
