# The examples that run neural networks, where their libraries were found.

set(examples ${PROJECT_SOURCE_DIR}/examples)

if(TARGET convnet)
  add_executable(convnet_on_host
    ${examples}/convnet/convolution_layers.cpp ${examples}/convnet/cudnn.cpp ${examples}/convnet/small_layers.cpp)
  target_compile_definitions(convnet_on_host PRIVATE CONVNET_HAS_CUDNN=1)
  target_link_libraries(convnet_on_host PRIVATE
    convnet_driver convnet_onednn backend_on_host cudnn_on_host ${CMAKE_DL_LIBS} yoke_warnings)
  yoke_add_pytest(convnet)
endif()

if(TARGET classify)
  add_executable(classify_on_host ${examples}/classify/classify.cpp)
  target_link_libraries(classify_on_host PRIVATE classify_support backend_on_host yoke_warnings)
  yoke_add_gtest(classify_test SOURCES around_model_test.cpp LINK backend_on_host)
  target_include_directories(classify_test PRIVATE ${examples})

  # Its references are ONNX Runtime and Pillow in Python.
  if(EXISTS ${YOKE_NETWORKS_PREFIX}/venv/bin/python)
    set(YOKE_TEST_PYTHON ${YOKE_NETWORKS_PREFIX}/venv/bin/python)
    yoke_add_pytest(classify)
  endif()
endif()
