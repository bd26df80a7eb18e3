# A user's project. It takes cvx from a git URL, from OpenCV, or else from an installed package.
cmake_minimum_required(VERSION 3.21)
project(consumer CXX)

add_executable(main_job main_job.cxx)
if(CVX_IN_OPENCV)
  find_package(OpenCV REQUIRED COMPONENTS cvx)
  target_link_libraries(main_job PRIVATE opencv_cvx)
  return()
elseif(CVX_URL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})  # puts cvx-probe beside the programs
  include(FetchContent)
  FetchContent_Declare(cvx GIT_REPOSITORY ${CVX_URL} GIT_TAG ${CVX_TAG})
  FetchContent_MakeAvailable(cvx)
else()
  find_package(cvx 0.1 REQUIRED)
endif()
target_link_libraries(main_job PRIVATE cvx::cvx)

add_executable(embedding embedding.cxx)
target_link_libraries(embedding PRIVATE cvx::cvx)
cvx_embed_kernels(embedding FUNCTION app::kernels DIRECTORY kernels HEADER app_kernels.hpp)
