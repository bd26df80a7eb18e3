# cvx-probe is the child process in which cvx::ocl::diagnose() loads drivers.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH to_programs ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/diagnosis/probe.cpp
                            TARGET_DIRECTORY cvx_objects
                            PROPERTIES COMPILE_DEFINITIONS CVX_LIB_TO_BIN="${to_programs}")

add_executable(cvx_probe main.cpp)
set_target_properties(cvx_probe PROPERTIES OUTPUT_NAME cvx-probe
                                           INSTALL_RPATH $ORIGIN/${to_libraries})
target_include_directories(cvx_probe PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cvx_probe SYSTEM PRIVATE ${opencl_includes})
target_link_libraries(cvx_probe PRIVATE cvx::cvx ${CMAKE_DL_LIBS})
install(TARGETS cvx_probe)
