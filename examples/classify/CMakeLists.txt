pkg_check_modules(jpeg QUIET IMPORTED_TARGET GLOBAL libjpeg)
find_path(YOKE_ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h HINTS ${YOKE_NETWORKS_PREFIX}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(YOKE_ONNXRUNTIME_LIBRARY onnxruntime HINTS ${YOKE_NETWORKS_PREFIX}/lib)
if(NOT jpeg_FOUND OR NOT YOKE_ONNXRUNTIME_INCLUDE_DIR OR NOT YOKE_ONNXRUNTIME_LIBRARY)
  message(STATUS "No libjpeg-turbo or no ONNX Runtime found: the classify example is left out")
  return()
endif()

file(STRINGS ${YOKE_ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h version REGEX "^#define ORT_API_VERSION ")
string(REGEX MATCH "[0-9]+" version "${version}")
if(version LESS 18)
  message(STATUS "ONNX Runtime is older than 1.18: the classify example is left out")
  return()
endif()

add_library(classify_support STATIC jpeg.cpp model.cpp options.cpp resize.cpp)
target_include_directories(classify_support SYSTEM PRIVATE ${YOKE_ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(classify_support
  PUBLIC example_support
  PRIVATE yoke_runtime CLI11::CLI11 PkgConfig::jpeg ${YOKE_ONNXRUNTIME_LIBRARY} yoke_warnings)
# conda-forge's build needs the newer C++ library that lies beside it, which only the loader sees.
target_link_options(classify_support INTERFACE $<HOST_LINK:LINKER:--allow-shlib-undefined>)
yoke_compile_by_folder(classify_support)

yoke_add_job(classify classify.cpp)
target_link_libraries(classify PRIVATE classify_support yoke_warnings)
