add_library(cvx_disguise MODULE disguise.cpp)
target_include_directories(cvx_disguise SYSTEM PRIVATE ${opencl_includes})
target_link_libraries(cvx_disguise PRIVATE ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
cvx_test_program(drivers ${sources})
target_link_libraries(test_drivers PRIVATE cvx_convolution_trial cvx_covariance_reference
                                           cvx_projection_trial)
add_dependencies(test_drivers cvx_disguise)

# The disguise cannot reach into a static OpenCV.
if(NOT OpenCV_SHARED)
  return()
endif()

# scripts/test-drivers runs the rest, and on more drivers.
foreach(driver modest rusticl)
  add_test(NAME drivers@${driver} COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-driver ${driver}
           $<TARGET_FILE:test_drivers> --gtest_filter=Quick.*)
  set_tests_properties(drivers@${driver} PROPERTIES ENVIRONMENT
                       "CVX_DISGUISE=strict;CVX_BUILD_DIR=${PROJECT_BINARY_DIR}")
endforeach()
