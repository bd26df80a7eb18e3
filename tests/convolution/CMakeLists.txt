file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cvx_test_program(convolution ${sources})
target_include_directories(test_convolution PRIVATE ${PROJECT_SOURCE_DIR}/perf)
cvx_test_on(convolution disabled portable:CPU:0)
if(NOT CVX_TEST_OPENCL)
  return()
endif()

# Oclgrind reports races and stray accesses in its log.
find_program(CVX_OCLGRIND oclgrind REQUIRED)
add_test(NAME convolution@oclgrind
         COMMAND ${CVX_OCLGRIND} --data-races $<TARGET_FILE:test_convolution> --device=oclgrind
                 --gtest_filter=DeviceVariant.*:Convolution/1.*Astropy*:Convolution/1.*Textbook*)
set_tests_properties(convolution@oclgrind PROPERTIES
                     FAIL_REGULAR_EXPRESSION "Invalid (read|write|memory)|data race|divergence")
