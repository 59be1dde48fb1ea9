# What `cmake --install` copies, and the packages that CPack makes of it. No installed file names the prefix.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(data ${CMAKE_INSTALL_DATADIR}/bellman)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/bellman)

install(TARGETS bellman)
if(TARGET bellman-mpi)
  install(TARGETS bellman-mpi COMPONENT mpi)
endif()
install(TARGETS bellman_library EXPORT bellman INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES api/bellman.h TYPE INCLUDE)

install(EXPORT bellman NAMESPACE bellman:: FILE bellman-config.cmake DESTINATION ${package})
# Later releases keep every function, so any version from the one asked for will do.
write_basic_package_version_file(bellman-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/bellman-config-version.cmake DESTINATION ${package})

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(scripts/cmake/bellman.pc.in bellman.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/bellman.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES config/bellman.schema.json params.json DESTINATION ${data})
install(DIRECTORY models DESTINATION ${data})
install(FILES docs/bellman.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES scripts/completion.bash RENAME bellman DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN bellman.1 EXCLUDE PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME bellman-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The bellman authors")
set(CPACK_PACKAGE_DESCRIPTION "Solves Bellman equations written as JSON, and saves the results as HDF5.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
# bellman-mpi is a .deb of its own, so that the main one does not bring in MPI.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME bellman)
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS libopenblas0) # opened only when needed, so the linker does not name it
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "bellman (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
file(CONFIGURE OUTPUT debian/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/triggers)
include(CPack)
