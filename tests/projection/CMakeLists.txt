cvx_test_program(projection projection_test.cpp)
target_link_libraries(test_projection PRIVATE cvx_covariance_reference)
cvx_test_on(projection disabled ${pocl_devices})
