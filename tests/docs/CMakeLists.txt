# Compiles every ```cpp block of README.md and docs/*.md. A block that opens a namespace or defines
# main is a file of its own. Any other is the body of a function, and may use the names in
# context.hpp. Errors point at the page and its line.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

add_library(cvx_snippets OBJECT EXCLUDE_FROM_ALL)
function(add_snippet_file name code)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@code@" @ONLY)
  target_sources(cvx_snippets PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endfunction()

set(includes "#include \"context.hpp\"\n")
set(functions "")
foreach(page IN LISTS pages)
  file(READ ${page} rest)
  cmake_path(GET page STEM stem)
  set(line 1)
  while(rest MATCHES "```cpp\n([^`]*(`[^`]+)*)```")
    set(code "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "${CMAKE_MATCH_0}" start)
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(REGEX REPLACE "[^\n]" "" before "${before}")
    string(LENGTH "${before}" lines)
    math(EXPR line "${line} + ${lines}")
    string(MAKE_C_IDENTIFIER ${stem}_${line} name)

    if(code MATCHES "(^|\n)(namespace [^=\n]*{|int main\\()")
      add_snippet_file(${name} "#line ${line} \"${page}\"\n${code}")
    else()
      string(REGEX MATCHALL "#include [^\n]*\n" own_includes "${code}")
      string(APPEND includes ${own_includes})
      string(REGEX REPLACE "#include [^\n]*" "" code "${code}")
      string(APPEND functions "void ${name}() {\n#line ${line} \"${page}\"\n${code}}\n")
    endif()
  endwhile()
endforeach()
add_snippet_file(fragments "${includes}${functions}")

target_include_directories(cvx_snippets PRIVATE .)
target_link_libraries(cvx_snippets PRIVATE cvx_objects)
target_compile_options(cvx_snippets PRIVATE -O0 -Wno-shadow -Wno-unused)
set_target_properties(cvx_snippets PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
cvx_embed_kernels(cvx_snippets FUNCTION app::kernels DIRECTORY ../package/consumer/kernels
                  HEADER app_kernels.hpp)

add_test(NAME docs.snippets
         COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target cvx_snippets)
set_tests_properties(docs.snippets PROPERTIES RUN_SERIAL ON)
