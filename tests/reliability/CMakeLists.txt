file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cvx_test_program(reliability ${sources})
target_link_libraries(test_reliability PRIVATE cvx_covariance_reference)

# cvx_reliability_test(<name> <filter> <device> [<launcher>...])
function(cvx_reliability_test name filter device)
  add_test(NAME reliability.${name}
           COMMAND ${ARGN} $<TARGET_FILE:test_reliability> --device=${device} --gtest_filter=${filter})
  set_tests_properties(reliability.${name} PROPERTIES ENVIRONMENT
                       "POCL_DEVICES=pthread basic;OPENCV_LOG_LEVEL=ERROR")
endfunction()

# Each in a process of its own, as they need programs that are not built and a device that is not open.
cvx_reliability_test(faults Fault.*:Judge.* portable:CPU:1)
# OpenCV's switch sends everything through the code for devices with memory of their own.
cvx_reliability_test(faults.own-memory Fault.InAny*/transfers:Fault.InAny*/pipeline:Fault.InAny*/pool_*
                     portable:CPU:1 ${CMAKE_COMMAND} -E env OPENCV_OPENCL_BUFFER_FORCE_COPYING=1)
cvx_reliability_test(setup SetUpFault.*:IterationFault.* portable:CPU:1)

# Huge buffers, a cap on address space and Oclgrind all get in the sanitizers' way.
option(CVX_SANITIZE "Set by the preset `sanitize`" OFF)
if(CVX_SANITIZE)
  include(sanitize.cmake)
  return()
endif()

cvx_reliability_test(instruction-sets InstructionSets.* disabled)
cvx_reliability_test(memory Memory* portable:CPU:1)
# By default, OpenCV 5 copies a ROI with all that lies between its rows.
cvx_reliability_test(far FarRoi.* portable:CPU:1
                     ${CMAKE_COMMAND} -E env OPENCV_OPENCL_DISABLE_BUFFER_RECT_OPERATIONS=0)
find_program(CVX_PRLIMIT prlimit REQUIRED)
cvx_reliability_test(limits Limits.* portable:CPU:1 ${CVX_PRLIMIT} --as=16000000000)

# Oclgrind reports races, stray accesses and uninitialised values in its log. It cannot follow the
# last through optimised code, nor through a copy or a fill of a buffer.
find_program(CVX_OCLGRIND oclgrind REQUIRED)
set(options "-cl-opt-disable -cl-std=CL1.2")
# A rehearsal would run each kernel twice, on noise whose upload Oclgrind does not always follow.
set(oclgrind ${CMAKE_COMMAND} -E env CVX_VERIFY=disabled ${CVX_OCLGRIND} --data-races)
set(copying Kernels.*_copies)
cvx_reliability_test(oclgrind Kernels.OfThisDevice/*:Kernels.OfAGpu/*-${copying} oclgrind
                     ${oclgrind} --uninitialized --build-options ${options})
cvx_reliability_test(oclgrind.small Kernels.OfASmallGpu/*-${copying} oclgrind
                     ${oclgrind} --uninitialized --max-wgsize 64 --local-mem-size 16384
                     --build-options "${options} -cl-ext=-cl_khr_fp64")
cvx_reliability_test(oclgrind.copying ${copying} oclgrind ${oclgrind} --build-options ${options})
set_tests_properties(
  reliability.oclgrind reliability.oclgrind.small reliability.oclgrind.copying PROPERTIES
  FAIL_REGULAR_EXPRESSION "Invalid (read|write|memory)|data race|divergence|[Uu]ninitiali[sz]ed|FATAL")
