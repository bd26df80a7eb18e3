# A program of its own: opening a second device would change what the other suites measure.
add_executable(cvx_perf_switching main.cpp)
target_include_directories(cvx_perf_switching PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cvx_perf_switching SYSTEM PRIVATE ${opencl_includes})
target_link_libraries(cvx_perf_switching PRIVATE cvx::cvx benchmark::benchmark ${CMAKE_DL_LIBS})
