# cvx_embed_kernels(<target> FUNCTION <qualified name> DIRECTORY <folder>)
#
# Compiles every .cl file below <folder> into <target>, as
#   const std::map<std::string, std::string>& <qualified name>();
# which maps each file's path below <folder> to its exact bytes.
function(cvx_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FUNCTION;DIRECTORY" "")
  cmake_path(ABSOLUTE_PATH arg_DIRECTORY)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${arg_DIRECTORY}/*.cl")
  string(MAKE_C_IDENTIFIER "${arg_FUNCTION}" stem)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp")
  add_custom_command(OUTPUT "${output}"
    COMMAND ${CMAKE_COMMAND} "-DFUNCTION=${arg_FUNCTION}" "-DDIRECTORY=${arg_DIRECTORY}"
            "-DOUTPUT=${output}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding the kernels of ${target}" VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE files RELATIVE "${DIRECTORY}" "${DIRECTORY}/*.cl")
  set(entries "")
  foreach(file IN LISTS files)
    file(READ "${DIRECTORY}/${file}" hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND entries "        {R\"cvx(${file})cvx\", \"${escaped}\"},\n")
  endforeach()
  string(REGEX MATCH "^((.*)::)?([^:]+)$" ignored "${FUNCTION}")
  set(namespace "${CMAKE_MATCH_2}")
  set(code "const std::map<std::string, std::string>& ${CMAKE_MATCH_3}() {
    static const std::map<std::string, std::string> files{\n${entries}    };
    return files;\n}\n")
  if(namespace)
    set(code "namespace ${namespace} {\n${code}}\n")
  endif()
  file(WRITE "${OUTPUT}" "#include <map>\n#include <string>\n\n${code}")
endif()
