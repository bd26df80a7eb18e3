cmake_minimum_required(VERSION 3.21)
project(consumer CXX)

find_package(cvx REQUIRED)
add_executable(consumer main.cxx)
target_link_libraries(consumer PRIVATE cvx::cvx)
cvx_embed_kernels(consumer FUNCTION app::kernels DIRECTORY kernels HEADER app_kernels.hpp)
