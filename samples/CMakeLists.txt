# Each .cpp file here is one program, which CTest runs without arguments.
find_package(OpenCV REQUIRED COMPONENTS core imgproc imgcodecs)
find_path(CVX_SAMPLE_DATA baboon.jpg PATHS /usr/share/doc/opencv-doc/examples/data
          DOC "The folder of OpenCV's sample photographs")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(sample_${name} ${source})
  target_link_libraries(sample_${name} PRIVATE cvx::cvx opencv_imgproc opencv_imgcodecs)
  if(CVX_BUILD_TESTS)
    add_test(NAME sample.${name} COMMAND sample_${name})
    set_tests_properties(sample.${name} PROPERTIES
                         ENVIRONMENT OPENCV_SAMPLES_DATA_PATH=${CVX_SAMPLE_DATA})
  endif()
endforeach()

find_package(ZLIB REQUIRED)
target_link_libraries(sample_eigen_images PRIVATE ZLIB::ZLIB)

add_subdirectory(mpi)
