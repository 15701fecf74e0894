find_package(GTest REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)
set(mpirun ${MPIEXEC_EXECUTABLE} --allow-run-as-root --oversubscribe
           --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo)

block()
  link_libraries(yoke_warnings)
  add_subdirectory(cuda_on_host)
endblock()

# The real CUDA backend, built by the C++ compiler against the stand-in.
set_source_files_properties(${YOKE_CUDA_BACKEND_SOURCES} PROPERTIES LANGUAGE CXX)
add_library(backend_on_host STATIC ${YOKE_CUDA_BACKEND_SOURCES})
target_link_libraries(backend_on_host PUBLIC yoke_runtime cuda_on_host PRIVATE yoke_internals yoke_warnings)
yoke_compile_by_folder(backend_on_host)

add_library(test_base INTERFACE)
target_include_directories(test_base INTERFACE .)
target_link_libraries(test_base INTERFACE yoke_warnings)

function(yoke_add_gtest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK} test_base GTest::gmock GTest::gtest_main)
  yoke_optimise_lightly(${name})
  yoke_compile_by_folder(${name})
  set(seconds 300)
  if(YOKE_SANITIZE MATCHES thread)
    set(seconds 900)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT ${seconds}
                       # A sanitizer's dlopen does not search the program's own folders.
                       ENVIRONMENT YOKE_PARQUET_LIBRARY=${YOKE_MODULE_DIR}/libyoke_parquet.so)
endfunction()

function(has_test_packages result python)
  execute_process(COMMAND ${python} -c "import numpy, pytest" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# yoke_add_pytest(NAME [VARIABLE=VALUE...]): runs test_NAME.py of the calling folder on the programs.
function(yoke_add_pytest name)
  if(NOT YOKE_BUILD_PROGRAMS)
    return()
  endif()
  find_program(YOKE_TEST_PYTHON python3 VALIDATOR has_test_packages REQUIRED DOC "A Python with numpy and pytest")
  add_test(NAME Programs.${name}
           COMMAND ${YOKE_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set(environment YOKE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} YOKE_MPIRUN=${MPIEXEC_EXECUTABLE}
                  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs ${ARGN})
  set_tests_properties(Programs.${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

set(form_checks forms/batch_checks.cpp forms/cache_checks.cpp forms/chain_checks.cpp
                forms/exact_checks.cpp forms/helper_checks.cpp
                forms/keyed_checks.cpp forms/prepare_checks.cpp forms/reduce_checks.cpp
                forms/operator_checks.cpp forms/sum_checks.cpp forms/tile_checks.cpp
                forms/transform_checks.cpp)
add_library(form_checks_on_host STATIC ${form_checks})
target_link_libraries(form_checks_on_host PUBLIC backend_on_host test_base)
yoke_compile_by_folder(form_checks_on_host)

add_library(local_cluster STATIC support/local_cluster.cpp)
target_link_libraries(local_cluster PUBLIC backend_on_host yoke_internals test_base PRIVATE nlohmann_json::nlohmann_json)

add_library(host_only_jobs OBJECT runtime/host_only_jobs.cpp)
target_link_libraries(host_only_jobs PRIVATE yoke_runtime test_base)

# The scheduler has no threads.
if(NOT YOKE_SANITIZE MATCHES thread)
  yoke_add_gtest(scheduler_test
    SOURCES
      scheduler/adaptive_test.cpp
      scheduler/cache_test.cpp
      scheduler/children_test.cpp
      scheduler/controller_test.cpp
      scheduler/faults_test.cpp
      scheduler/ledger_test.cpp
      scheduler/models_test.cpp
      scheduler/placer_test.cpp
      scheduler/policies_test.cpp
      scheduler/reader_tuner_test.cpp
      scheduler/seeded_test.cpp
      scheduler/shard_cursors_test.cpp
      scheduler/share_test.cpp
      scheduler/threads_test.cpp
      scheduler/tiles_test.cpp
      scheduler/width_test.cpp
    LINK yoke_scheduler)
endif()
yoke_add_gtest(transport_test SOURCES comm/transport_test.cpp LINK yoke_comm Threads::Threads)
yoke_add_gtest(runtime_test
  SOURCES
    $<TARGET_OBJECTS:host_only_jobs>  # first: a test shows that link order does not matter
    runtime/binary_sources_test.cpp
    runtime/cache_test.cpp
    runtime/cluster_test.cpp
    runtime/config_test.cpp
    runtime/conversions_test.cpp
    runtime/cuda_device_test.cpp
    runtime/forms_test.cpp
    runtime/gpu_lifetime_test.cpp
    runtime/nccl_start_test.cpp
    runtime/nccl_test.cpp
    runtime/own_kernels_test.cpp
    runtime/sums_test.cpp
    runtime/text_test.cpp
  LINK form_checks_on_host local_cluster PkgConfig::highway)

add_subdirectory(balance)
add_subdirectory(csv)
add_subdirectory(faults)
add_subdirectory(files)
add_subdirectory(kernels)
add_subdirectory(messages)
add_subdirectory(nccl)
add_subdirectory(node)
add_subdirectory(observe)
add_subdirectory(operators)
add_subdirectory(readers)
add_subdirectory(resident)
add_subdirectory(sharing)
add_subdirectory(tables)
add_subdirectory(tiles)

# ThreadSanitizer cannot see how Open MPI orders its own threads, and Open MPI leaks at exit.
if(NOT YOKE_SANITIZE MATCHES thread)
  add_test(NAME Transport.OverMpi COMMAND ${mpirun} -np 3 $<TARGET_FILE:transport_test>)
  set_tests_properties(Transport.OverMpi PROPERTIES TIMEOUT 120 ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endif()

if(YOKE_BUILD_PROGRAMS)
  add_subdirectory(misuse)
  add_subdirectory(programs)
  add_subdirectory(networks)
  add_subdirectory(gpu)
  add_subdirectory(builds)
  add_subdirectory(bundle)
  add_subdirectory(doctor)
  add_subdirectory(embed)
  add_subdirectory(feeding)
  add_subdirectory(manual)
  add_subdirectory(packaging)
  add_subdirectory(python)
  add_subdirectory(report)
endif()
