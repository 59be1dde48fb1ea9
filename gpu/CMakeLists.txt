file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(bellman_core PRIVATE ${sources})
