option(CVX_TEST_OPENCL "Test on OpenCL devices too; needs PoCL and Oclgrind" ON)

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(OpenCV REQUIRED COMPONENTS core imgproc)

# Every test inherits this environment, which keeps cvx, OpenCV and the drivers out of the user's
# files. PoCL compiles twice to hand out a binary, so only the tests of cvx's cache switch that on.
file(CONFIGURE OUTPUT environment.cmake CONTENT [[
set(ENV{XDG_CACHE_HOME} "@PROJECT_BINARY_DIR@/cache")
set(ENV{CUDA_CACHE_PATH} "@PROJECT_BINARY_DIR@/cache/nvidia")
set(ENV{CVX_CACHE_DIR} disabled)
set(ENV{CVX_TUNING_DIR} disabled)
file(MAKE_DIRECTORY "$ENV{XDG_CACHE_HOME}")
]] @ONLY)
set_property(DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY TEST_INCLUDE_FILES
             ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)

# The library does the work, and optimising its tests further would only lengthen the build.
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_options(-O1)
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wa,-mbig-obj)
endif()

add_library(cvx_test_support OBJECT support/main.cpp support/support.cpp)
target_include_directories(cvx_test_support PUBLIC .)
target_link_libraries(cvx_test_support PUBLIC cvx_objects GTest::gtest GTest::gmock rapidcheck
                                              opencv_imgproc)
target_precompile_headers(cvx_test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h> <opencv2/core.hpp>
                          <opencv2/core/ocl.hpp> <opencv2/imgproc.hpp> <future> <optional>)

# cvx_test_program(<name> <source>...) builds bin/test_<name>, which takes --device=SELECTOR.
function(cvx_test_program name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE cvx_test_support cvx_objects)
  target_precompile_headers(test_${name} REUSE_FROM cvx_test_support)
endfunction()

# cvx_test_on(<name> <selector>...) runs that program once for each selector, with PoCL's two devices.
function(cvx_test_on name)
  if(NOT CVX_TEST_OPENCL)
    set(ARGN disabled)
  endif()
  foreach(selector IN LISTS ARGN)
    add_test(NAME ${name}@${selector} COMMAND test_${name} --device=${selector})
    set_tests_properties(${name}@${selector} PROPERTIES ENVIRONMENT "POCL_DEVICES=pthread basic")
  endforeach()
endfunction()
set(pocl_devices portable:CPU:0 portable:CPU:1)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
if(NOT CVX_TEST_OPENCL)
  list(FILTER folders INCLUDE REGEX
       "/(convolution|covariance|matching|median|projection|segmentation|windows)/CMakeLists.txt$")
elseif(WIN32)
  # These preload libraries, or use Linux's tools and its .icd files.
  list(FILTER folders EXCLUDE REGEX "/(cli|devices|docs|drivers|package|reliability)/CMakeLists.txt$")
endif()
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
