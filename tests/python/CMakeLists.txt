# The Python package and `yoke each`.

# A stand-in for NVIDIA's driver library, which lists two GPUs and can do nothing else.
add_library(pretend_driver SHARED pretend_driver.cpp)
target_link_libraries(pretend_driver PRIVATE yoke_warnings)
set_target_properties(pretend_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pretend_driver)

yoke_add_pytest(each)
if(NOT TARGET yoke_python)
  return()
endif()
set(YOKE_TEST_PYTHON ${YOKE_ARROW_PREFIX}/bin/python)
set(suites python_map python_tables python_sources python_faults python_ranks)
# A tiny model runs in ONNX Runtime, which that environment has.
file(GLOB networks ${YOKE_NETWORKS_PREFIX}/venv/lib/python3*/site-packages)
foreach(suite ${suites})
  yoke_add_pytest(${suite} YOKE_NETWORKS_PACKAGES=${networks})
endforeach()
