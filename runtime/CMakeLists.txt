# yoke_sources_in(RESULT FOLDER...): the .cpp and .cu files below those folders of src/.
function(yoke_sources_in result)
  list(TRANSFORM ARGN REPLACE "(.+)" "src/\\1/*.cpp;src/\\1/*.cu")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The first layers touch items. The others run once for a task or a job, and are optimised less,
# which halves the time that they take to compile.
yoke_sources_in(data_path base data vectors io store shuffle job device steps backends/cpu backends/emulated)
yoke_sources_in(control_path config node backends/process net report worker master driver rank)
add_library(yoke_control OBJECT ${control_path})
add_library(yoke_runtime STATIC ${data_path} $<TARGET_OBJECTS:yoke_control>)
yoke_optimise_lightly(yoke_control)

# These hold whatever flags a project that includes yoke gives to all its code.
set_source_files_properties(src/backends/cpu/exact_bins.cpp src/job/limbs.cpp src/job/wide_sum.cpp
                            src/vectors/index_rows.cpp src/vectors/search.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-fast-math)
# The inline functions of xxHash do not compile at -Og.
set_source_files_properties(src/base/digest.cpp src/io/chunk_hash.cpp src/shuffle/key_hash.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Release>>:-O2>)
# It alone calls for MPI to be linked, which the Python package must not.
set_source_files_properties(src/rank/embedded_run.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# NVTX is only headers, and comes with the CUDA toolkit.
if(YOKE_HAS_CUDA)
  list(TRANSFORM CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE toolkit_headers)
  set_source_files_properties(src/base/nvtx.cpp PROPERTIES COMPILE_OPTIONS "${toolkit_headers}")
endif()
target_include_directories(yoke_control PRIVATE include)
target_include_directories(yoke_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(yoke_runtime PUBLIC cxx_std_20)
target_compile_options(yoke_runtime INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${YOKE_NVCC_FLAGS}>")

# The runtime's inner headers, for its CUDA backend, the yoke command and the tests.
add_library(yoke_internals INTERFACE)
target_include_directories(yoke_internals INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>)
target_link_libraries(yoke_internals INTERFACE yoke_scheduler yoke_comm fmt::fmt)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Without this, the <fmt/core.h> of fmt 12.2 lacks fmt::format.
  target_compile_definitions(yoke_internals INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()

set(libraries yoke_internals yoke_warnings Boost::headers nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
              PkgConfig::yoke_highway PkgConfig::yoke_hwloc PkgConfig::yoke_xxhash PkgConfig::yoke_codecs
              PkgConfig::yoke_simdjson BZip2::BZip2 ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_libraries(yoke_runtime PUBLIC Threads::Threads PRIVATE ${libraries})
target_link_libraries(yoke_control PRIVATE ${libraries})
# So that a program finds libyoke_parquet.so. An installed yoke adds its own in yokeConfig.cmake.
target_link_options(yoke_runtime INTERFACE $<BUILD_INTERFACE:$<HOST_LINK:LINKER:-rpath,${YOKE_MODULE_DIR}>>)

# Users link this. The CUDA backend is pulled in only by jobs that nvcc built.
add_library(yoke_library INTERFACE)
add_library(yoke::yoke ALIAS yoke_library)
target_link_libraries(yoke_library INTERFACE yoke_runtime)

# For programs that include <yoke/mpi.hpp>.
add_library(yoke_mpi INTERFACE)
add_library(yoke::mpi ALIAS yoke_mpi)
target_compile_definitions(yoke_mpi INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(yoke_mpi INTERFACE yoke_library MPI::MPI_C)

# The tests build these a second time, against their stand-in for CUDA.
yoke_sources_in(backend_sources backends/cuda)
set(YOKE_CUDA_BACKEND_SOURCES ${backend_sources} PARENT_SCOPE)

if(YOKE_HAS_CUDA)
  add_library(yoke_cuda STATIC ${backend_sources})
  target_include_directories(yoke_cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  # Every program carries these kernels, so they are compressed, and CUB makes no profiler marks.
  target_compile_options(yoke_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all;-DNVTX_DISABLE>")
  target_link_libraries(yoke_cuda PUBLIC yoke_runtime PRIVATE yoke_internals yoke_warnings)
  target_link_libraries(yoke_library INTERFACE yoke_cuda)
endif()
