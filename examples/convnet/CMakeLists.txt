# Debian's CMake package for oneDNN wants OpenCL's headers too, so this looks for its files.
find_path(YOKE_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(YOKE_ONEDNN_LIBRARY dnnl)
find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT YOKE_ONEDNN_INCLUDE_DIR OR NOT YOKE_ONEDNN_LIBRARY OR NOT OpenMP_CXX_FOUND)
  message(STATUS "No oneDNN found: the convnet example is left out")
  return()
endif()

add_library(convnet_onednn STATIC onednn.cpp)
target_include_directories(convnet_onednn SYSTEM PRIVATE ${YOKE_ONEDNN_INCLUDE_DIR})
target_link_libraries(convnet_onednn PRIVATE yoke_runtime ${YOKE_ONEDNN_LIBRARY} OpenMP::OpenMP_CXX yoke_warnings)

# All but the layers, which nvcc builds.
add_library(convnet_driver OBJECT convnet.cpp network.cpp options.cpp plan.cpp segment.cpp)
target_link_libraries(convnet_driver PUBLIC example_support PRIVATE yoke_runtime CLI11::CLI11 yoke_warnings)
yoke_compile_by_folder(convnet_driver)

add_library(convnet_layers OBJECT convolution_layers.cpp small_layers.cpp)
target_link_libraries(convnet_layers PUBLIC yoke::yoke example_support PRIVATE yoke_warnings)
if(YOKE_HAS_CUDA)
  set_source_files_properties(convolution_layers.cpp small_layers.cpp PROPERTIES LANGUAGE CUDA)
  set_target_properties(convnet_layers PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
  find_path(YOKE_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${YOKE_NETWORKS_PREFIX}/include)
endif()

if(YOKE_HAS_CUDA AND YOKE_CUDNN_INCLUDE_DIR)
  add_library(convnet_cudnn STATIC cudnn.cpp)
  target_include_directories(convnet_cudnn SYSTEM PRIVATE ${YOKE_CUDNN_INCLUDE_DIR} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(convnet_cudnn PRIVATE yoke_runtime ${CMAKE_DL_LIBS} yoke_warnings)
  target_compile_definitions(convnet_layers PRIVATE CONVNET_HAS_CUDNN=1)
  target_link_libraries(convnet_layers PUBLIC convnet_cudnn)

  add_executable(convnet_for_gpus without_onednn.cpp)
  target_link_libraries(convnet_for_gpus PRIVATE convnet_driver convnet_layers yoke_warnings)
else()
  message(STATUS "No cuDNN found: GPUs sit the convolutions of the convnet example out")
  target_compile_definitions(convnet_layers PRIVATE CONVNET_HAS_CUDNN=0)
endif()

add_executable(convnet)
target_link_libraries(convnet PRIVATE convnet_driver convnet_layers convnet_onednn)
