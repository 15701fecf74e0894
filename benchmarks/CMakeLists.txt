add_executable(make_input make_input.cpp)
target_link_libraries(make_input PRIVATE yoke_warnings)

add_executable(decision_rate decision_rate.cpp)
target_link_libraries(decision_rate PRIVATE yoke_scheduler yoke_warnings)

foreach(probe latency_probe relational_probe sharing_probe side_data_probe sweep_probe)
  add_executable(${probe} ${probe}.cpp)
  target_link_libraries(${probe} PRIVATE yoke::yoke yoke_warnings)
endforeach()

pkg_check_modules(starpu QUIET IMPORTED_TARGET starpu-1.3)
if(starpu_FOUND)
  add_executable(starpu_queue baselines/starpu_queue.cpp)
  target_link_libraries(starpu_queue PRIVATE
    yoke::yoke yoke_internals PkgConfig::starpu yoke_warnings)
endif()

if(YOKE_HAS_CUDA)
  foreach(example wordcount kmeans sort limits)
    add_executable(${example}_baseline baselines/${example}.cu)
    target_compile_options(${example}_baseline PRIVATE --Werror=all-warnings)
    target_link_libraries(${example}_baseline PRIVATE Threads::Threads yoke_warnings)
  endforeach()
  add_subdirectory(feeding_probe)
endif()

add_subdirectory(gpu)
