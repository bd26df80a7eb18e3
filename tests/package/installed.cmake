# Installs the cvx of the folder BUILD below WORK, and uses it as other projects do, with COMPILER.
cmake_minimum_required(VERSION 3.21)
macro(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endmacro()
load_cache("${BUILD}" READ_WITH_PREFIX "" BUILD_SHARED_LIBS CMAKE_INSTALL_LIBDIR CMAKE_NM
           CMAKE_GENERATOR OpenCV_DIR)
set(consumer "${CMAKE_CURRENT_LIST_DIR}/consumer")
set(prefix "${WORK}/prefix")
set(libraries "${prefix}/${CMAKE_INSTALL_LIBDIR}")

# Moved after installing, so that no absolute path can stay unnoticed.
file(REMOVE_RECURSE "${WORK}")
run(${CMAKE_COMMAND} --install "${BUILD}" --prefix "${WORK}/elsewhere")
file(RENAME "${WORK}/elsewhere" "${prefix}")
if(NOT BUILD_SHARED_LIBS)
  set(ENV{PATH} "${prefix}/bin:$ENV{PATH}")  # for cvx-probe
  set(static --static)
endif()

run(${CMAKE_COMMAND} -S "${consumer}" -B "${WORK}/build" -G "${CMAKE_GENERATOR}"
    "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_PREFIX_PATH=${prefix}")
run(${CMAKE_COMMAND} --build "${WORK}/build")
run("${WORK}/build/main_job")

# Processes that fill one cache at the same time, then one that finds it filled.
set(ENV{CVX_CACHE_DIR} "${WORK}/cache")
set(embedding "${WORK}/build/embedding")
run(${embedding} COMMAND ${embedding} COMMAND ${embedding})
run(${embedding} --expect-cached)
set(ENV{CVX_CACHE_DIR} disabled)

# OpenCV writes the .pc file that cvx.pc requires only on request.
set(ENV{PKG_CONFIG_PATH} "${libraries}/pkgconfig:${OpenCV_DIR}/../../pkgconfig")
file(GLOB opencv_pc "${OpenCV_DIR}/../../pkgconfig/opencv*.pc")
if(opencv_pc)
  run(pkg-config --cflags --libs ${static} cvx OUTPUT_VARIABLE flags)
  separate_arguments(flags UNIX_COMMAND "${flags}")
  run(${COMPILER} -std=c++17 "${consumer}/main_job.cxx" -o "${WORK}/by_pkg_config"
      -Wl,--as-needed "-Wl,-rpath,${libraries}" ${flags})
  run("${WORK}/by_pkg_config")
endif()

# Each exported symbol must be in cv::cvx, and each part of its name in the installed headers. Only
# the cases, which the cvx program reads, have no such header.
if(BUILD_SHARED_LIBS)
  file(GLOB_RECURSE headers "${prefix}/*.hpp")
  run(${CMAKE_COMMAND} -E cat ${headers} OUTPUT_VARIABLE declarations)
  run(${CMAKE_NM} --dynamic --demangle --defined-only --format=just-symbols
      "${libraries}/libcvx.so" OUTPUT_VARIABLE symbols)
  string(REGEX REPLACE "[[(<][^\n]*" "" symbols "${symbols}")
  string(REGEX MATCHALL "[^\n]+" symbols "${symbols}")
  if(NOT "cv::cvx::covariance" IN_LIST symbols)
    message(FATAL_ERROR "libcvx.so does not export cv::cvx::covariance")
  endif()
  list(FILTER symbols EXCLUDE REGEX "^cv::cvx::cases::")
  foreach(symbol IN LISTS symbols)
    string(REGEX MATCHALL "[A-Za-z0-9_]+" parts "${symbol}")
    foreach(part IN LISTS parts)
      if(NOT symbol MATCHES "^cv::cvx::"
         OR NOT declarations MATCHES "[^A-Za-z0-9_]${part}( {|\\(| :|[<=(])")
        message(FATAL_ERROR "libcvx.so exports ${symbol}, which is not public")
      endif()
    endforeach()
  endforeach()
endif()
