# Installs cvx, and builds and runs a user's project that embeds its kernels.
file(REMOVE_RECURSE "${WORK}")
macro(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endmacro()
run(${CMAKE_COMMAND} --install "${BUILD}" --prefix "${WORK}/prefix")
run(${CMAKE_COMMAND} -S "${CMAKE_CURRENT_LIST_DIR}/consumer" -B "${WORK}/build" -G "${GENERATOR}"
    "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_PREFIX_PATH=${WORK}/prefix")
run(${CMAKE_COMMAND} --build "${WORK}/build")

# Processes that fill one cache at the same time, then one that finds it filled.
set(ENV{CVX_CACHE_DIR} "${WORK}/cache")
set(consumer "${WORK}/build/consumer")
run(${consumer} COMMAND ${consumer} COMMAND ${consumer})
run(${consumer} --expect-cached)
