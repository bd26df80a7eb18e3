file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cvx_test_program(runtime ${sources})
cvx_test_on(runtime ${pocl_devices})
