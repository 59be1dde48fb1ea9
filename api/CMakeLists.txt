file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB gallery CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/models/*.json)
file(GLOB tables CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/models/*.csv)
target_sources(bellman_core PRIVATE ${sources})
embed_files(bellman_core gallery ${gallery})
embed_files(bellman_core gallery_tables ${tables})

# The shared library holds the same objects. The linker pulls in what the public functions need.
add_library(bellman_library SHARED ${sources})
target_link_libraries(bellman_library PRIVATE bellman_core hdf5_for_library)
target_link_options(bellman_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/bellman.map)
set_target_properties(bellman_library PROPERTIES OUTPUT_NAME bellman EXPORT_NAME bellman VERSION ${PROJECT_VERSION} SOVERSION 0)
