# A project of its own: it must link the same opencv_cvx as the cv2 that it is compared with.
cmake_minimum_required(VERSION 3.21)
project(calls CXX)

find_package(OpenCV REQUIRED COMPONENTS cvx)
add_executable(calls calls.cxx)
target_link_libraries(calls PRIVATE opencv_cvx)
