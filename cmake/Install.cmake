include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cvx)
install(TARGETS cvx EXPORT cvxTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT cvxTargets NAMESPACE cvx:: DESTINATION ${package_dir})

configure_package_config_file(cmake/cvxConfig.cmake.in cvxConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(cvxConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cvxConfig.cmake ${PROJECT_BINARY_DIR}/cvxConfigVersion.cmake
              cmake/EmbedKernels.cmake
        DESTINATION ${package_dir})
