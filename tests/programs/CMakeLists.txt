# Whole programs, alone and under mpirun. Each NAME_on_host is NAME with pretend GPUs.

set(examples ${PROJECT_SOURCE_DIR}/examples/mapreduce)
set(example_names wordcount groupby join pagerank terasort kmers kmeans montecarlo histogram own_policy)
set(suites wordcount tables terasort kmeans exact kmers histogram jobs own_policy failures run chaos nccl simulate replay)
if(TARGET knn)
  list(APPEND example_names knn)
  list(APPEND suites knn)
endif()
foreach(example ${example_names})
  add_executable(${example}_on_host ${examples}/${example}.cpp)
  target_link_libraries(${example}_on_host PRIVATE example_support backend_on_host yoke_warnings)
endforeach()
if(TARGET knn)
  target_link_libraries(knn_on_host PRIVATE PkgConfig::openblas)
endif()

add_executable(yoke_on_host ${PROJECT_SOURCE_DIR}/tools/bench.cpp)
target_link_libraries(yoke_on_host PRIVATE yoke_command backend_on_host yoke_warnings)

foreach(example wordcount kmeans)
  set(source ${PROJECT_SOURCE_DIR}/benchmarks/baselines/${example}.cu)
  set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
  add_executable(${example}_baseline_on_host ${source})
  target_link_libraries(${example}_baseline_on_host PRIVATE cuda_on_host Threads::Threads yoke_warnings)
endforeach()

add_library(check_forms_main OBJECT ../forms/check_forms.cpp)
target_link_libraries(check_forms_main PRIVATE yoke_runtime test_base)
add_executable(check_forms_on_host)
target_link_libraries(check_forms_on_host PRIVATE check_forms_main form_checks_on_host)

add_executable(faulty faulty.cpp)
target_link_libraries(faulty PRIVATE yoke_runtime yoke_warnings)

function(has_test_packages result python)
  execute_process(COMMAND ${python} -c "import numpy, pytest" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(YOKE_TEST_PYTHON python3 VALIDATOR has_test_packages REQUIRED DOC "A Python with numpy and pytest")

foreach(suite ${suites})
  add_test(NAME Programs.${suite}
           COMMAND ${YOKE_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(Programs.${suite} PROPERTIES TIMEOUT 900
    ENVIRONMENT "YOKE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};YOKE_MPIRUN=${MPIEXEC_EXECUTABLE}")
endforeach()
