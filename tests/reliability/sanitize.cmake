# The library is compiled a second time for this, so it is unoptimised and its headers precompiled.
target_precompile_headers(cvx_objects PRIVATE <opencv2/core.hpp> <opencv2/core/ocl.hpp> <functional>
                          <map> <memory> <mutex> <optional>)

cvx_reliability_test(limits Limits.Requests* portable:CPU:1)
add_custom_target(sanitized DEPENDS test_reliability)

# Only the readers steer the fuzzers; counting edges in all the library would slow the other tests.
set(readers runtime/selector.cpp runtime/program_cache.cpp runtime/tuning_file.cpp
            covariance/moments_file.cpp)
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
