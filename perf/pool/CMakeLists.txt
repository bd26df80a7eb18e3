# A program of its own: opening a second device would change what the other suites measure.
add_executable(cvx_perf_pool main.cpp)
target_include_directories(cvx_perf_pool PRIVATE ..)
target_link_libraries(cvx_perf_pool PRIVATE cvx::cvx opencv_imgproc benchmark::benchmark)
