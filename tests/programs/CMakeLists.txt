# Whole programs, alone and under mpirun. Each NAME_on_host is NAME with pretend GPUs.

set(examples ${PROJECT_SOURCE_DIR}/examples/mapreduce)
set(example_names wordcount groupby join pagerank terasort kmers kmeans simple_kmeans sweep montecarlo histogram own_policy)
set(suites wordcount tables terasort kmeans exact kmers histogram jobs own_policy failures globals output run
           hosts sites chaos nccl simulate replay ulimit)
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

add_executable(yoke_on_host ${PROJECT_SOURCE_DIR}/tools/bench.cpp ${PROJECT_SOURCE_DIR}/tools/doctor/form_jobs.cpp)
target_link_libraries(yoke_on_host PRIVATE yoke_command backend_on_host yoke_warnings)

foreach(example wordcount kmeans sort limits)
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

add_executable(with_globals with_globals.cpp)
target_link_libraries(with_globals PRIVATE yoke_runtime yoke_warnings)
add_executable(printer printer.cpp)
target_link_libraries(printer PRIVATE yoke_runtime yoke_warnings)

add_library(file_spy MODULE file_spy.cpp)
target_link_libraries(file_spy PRIVATE yoke_warnings)
set_target_properties(file_spy PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

foreach(suite ${suites})
  yoke_add_pytest(${suite})
endforeach()
