file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cvx_test_program(convolution ${sources})
target_include_directories(test_convolution PRIVATE ${PROJECT_SOURCE_DIR}/perf)
cvx_test_on(convolution portable:CPU:0)
