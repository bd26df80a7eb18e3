# Workloads are shared by `cvx bench` and the Google Benchmark suites. They register themselves, so
# they are linked as objects.
find_package(OpenCV REQUIRED COMPONENTS core imgproc)
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.cpp)
add_library(cvx_workloads OBJECT ${workloads})
target_include_directories(cvx_workloads PUBLIC .)
target_link_libraries(cvx_workloads PUBLIC cvx::cvx opencv_imgproc)

if(CVX_BUILD_PERF)
  find_package(benchmark REQUIRED)
  file(GLOB suites CONFIGURE_DEPENDS *.cpp)
  add_executable(cvx_perf ${suites})
  target_include_directories(cvx_perf PRIVATE ../src)
  target_include_directories(cvx_perf SYSTEM PRIVATE ${opencl_includes})
  target_link_libraries(cvx_perf PRIVATE cvx_workloads benchmark::benchmark)
  add_subdirectory(pool)
  add_subdirectory(switching)
endif()
