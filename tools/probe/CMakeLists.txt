# cvx-probe is the child process in which cvx::ocl::diagnose() loads drivers.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()
add_executable(cvx_probe main.cpp)
set_target_properties(cvx_probe PROPERTIES OUTPUT_NAME cvx-probe)
target_include_directories(cvx_probe PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cvx_probe SYSTEM PRIVATE ${opencl_includes})
target_link_libraries(cvx_probe PRIVATE cvx::cvx ${CMAKE_DL_LIBS})
