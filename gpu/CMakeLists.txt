# NVRTC compiles the kernels when a model is solved, so they are embedded as text and no toolkit is needed here.
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(shared kernel/* base/portable.h expr/variables.h expr/functions.h plan/operation.h plan/jet.h)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/solver/)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/* ${shared})
target_sources(bellman_core PRIVATE ${sources})
embed_files(bellman_core kernel_sources ${kernels})
