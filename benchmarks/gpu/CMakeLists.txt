# The programs that only scripts/gpu-bundle needs.

add_executable(timed_input timed_input.cpp)
target_link_libraries(timed_input PRIVATE Threads::Threads yoke_warnings)

if(TARGET knn)
  add_library(without_openblas OBJECT without_openblas.cpp)
  target_include_directories(without_openblas SYSTEM PRIVATE
    $<TARGET_PROPERTY:PkgConfig::openblas,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(without_openblas PRIVATE yoke_warnings)
endif()

if(YOKE_HAS_CUDA)
  yoke_add_job(timed_jobs timed_jobs.cpp ../pipelines.cpp)
  target_link_libraries(timed_jobs PRIVATE example_support yoke_warnings)

  if(TARGET knn)
    add_executable(knn_for_gpus $<TARGET_OBJECTS:knn>)
    add_dependencies(knn_for_gpus knn)
    target_link_libraries(knn_for_gpus PRIVATE without_openblas example_support yoke::yoke)
  endif()
endif()
