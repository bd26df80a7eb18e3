cvx_reliability_test(limits Limits.Requests* portable:CPU:1)
add_custom_target(sanitized DEPENDS test_reliability)

# The references are not under test, and unoptimised they would take most of the time.
set(unchecked -O2 -fno-sanitize=all)
target_compile_options(cvx_covariance_reference PRIVATE ${unchecked})
target_compile_options(cvx_convolution_trial PRIVATE ${unchecked})

# cvx_sanitize(<program> <device> <filter> [<variable>=<value>...]) runs another folder's tests.
function(cvx_sanitize name device filter)
  add_dependencies(sanitized test_${name})
  add_test(NAME reliability.${name}@${device}
           COMMAND test_${name} --device=${device} --gtest_filter=${filter})
  set_tests_properties(reliability.${name}@${device} PROPERTIES ENVIRONMENT
                       "POCL_DEVICES=pthread basic;RC_PARAMS=seed=1 max_success=8 noshrink=1;${ARGN}")
endfunction()

# Left out are tests that only repeat the same code on many values, which take minutes here, and
# those of many kernel variants, whose host code the catalogue covers.
cvx_sanitize(covariance disabled
             -Accuracy/FloatKernel.*:*UnderALargeMean:*DoesNotDrift*:*ManySaturatedBytes:*AcrossDevices)
cvx_sanitize(convolution disabled -DeviceVariant.*:Convolution/1.*:Contract/1.*:*AroundAStar)
cvx_sanitize(projection disabled -Pca.FindsKnownSpectra*:*OfAnySpectrumOnTheHost)
cvx_sanitize(projection portable:CPU:0 Maps.*)
cvx_sanitize(kernel portable:CPU:0 -DiskCache.*)
cvx_sanitize(runtime portable:CPU:0 *)
cvx_sanitize(tuning disabled File.*:Search.*)
cvx_sanitize(pool disabled -*ToTheBudget)
cvx_sanitize(pool portable::pthread * "POCL_DEVICES=pthread pthread" OPENCV_OPENCL_BUFFER_FORCE_COPYING=1)

# Only the readers steer the fuzzers; counting edges in all the library would slow the other tests.
set(readers device/selector.cpp kernel/program_cache.cpp tuning/file.cpp
            ops/covariance/moments_file.cpp)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/src/)
set_source_files_properties(${readers} TARGET_DIRECTORY cvx_objects PROPERTIES
                            COMPILE_OPTIONS -fsanitize=fuzzer-no-link SKIP_PRECOMPILE_HEADERS ON)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE cvx_objects)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(sanitized fuzz_${name})
  add_test(NAME reliability.fuzz.${name} COMMAND fuzz_${name} -seed=1 -runs=3000)
endforeach()
