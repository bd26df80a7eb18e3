if(CVX_INSTALL)
  add_test(NAME package
           COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/installed
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/installed.cmake)
endif()
