if(CVX_BUILD_CLI)
  add_test(NAME cli COMMAND ${CMAKE_COMMAND} -DCVX=$<TARGET_FILE:cvx_cli>
           -DDISGUISE=$<TARGET_FILE:cvx_disguise> -DCAN_DISGUISE=${OpenCV_SHARED}
           -DHAS_CODECS=$<TARGET_EXISTS:cvx_codecs>
           -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -P ${CMAKE_CURRENT_SOURCE_DIR}/program.cmake)
endif()
