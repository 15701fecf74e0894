# What `scripts/gpu-bundle --stand-in` packs beside the programs of other tests.

add_library(pipelines_on_host OBJECT ${PROJECT_SOURCE_DIR}/benchmarks/pipelines.cpp)
target_link_libraries(pipelines_on_host PUBLIC backend_on_host PRIVATE yoke_warnings)

# For benchmarks/feeding.
add_executable(resident_probe ${PROJECT_SOURCE_DIR}/benchmarks/resident_probe.cpp)
target_link_libraries(resident_probe PRIVATE pipelines_on_host backend_on_host yoke_warnings)

add_executable(timed_jobs_on_host ${PROJECT_SOURCE_DIR}/benchmarks/gpu/timed_jobs.cpp)
target_link_libraries(timed_jobs_on_host PRIVATE pipelines_on_host example_support backend_on_host yoke_warnings)

if(TARGET knn)
  add_executable(knn_for_gpus_on_host $<TARGET_OBJECTS:knn_on_host>)
  add_dependencies(knn_for_gpus_on_host knn_on_host)
  target_link_libraries(knn_for_gpus_on_host PRIVATE without_openblas example_support backend_on_host)
endif()

if(TARGET convnet)
  add_executable(convnet_for_gpus_on_host
    $<TARGET_OBJECTS:convnet_on_host> ${PROJECT_SOURCE_DIR}/examples/convnet/without_onednn.cpp)
  add_dependencies(convnet_for_gpus_on_host convnet_on_host)
  target_link_libraries(convnet_for_gpus_on_host PRIVATE
    convnet_driver backend_on_host cudnn_on_host ${CMAKE_DL_LIBS} yoke_warnings)
endif()

yoke_add_pytest(bundle)
