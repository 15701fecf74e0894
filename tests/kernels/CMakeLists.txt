yoke_add_gtest(kernels_test SOURCES kernels_test.cpp LINK backend_on_host)

# The loads are traced through the compiler's hooks for AddressSanitizer, which no real sanitizer can
# then have. A load is known by its place in the code, so the kernels are optimised in any build.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT YOKE_SANITIZE)
  add_executable(kernel_counts kernel_counts.cpp load_trace.cpp)
  target_include_directories(kernel_counts PRIVATE ${PROJECT_SOURCE_DIR}/examples/mapreduce)
  target_link_libraries(kernel_counts PRIVATE backend_on_host test_base yoke::reproducible)
  target_compile_options(kernel_counts PRIVATE -O2)
  set_target_properties(kernel_counts PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  set_source_files_properties(kernel_counts.cpp PROPERTIES COMPILE_OPTIONS -fsanitize=kernel-address)
  add_test(NAME Kernels.MeetTheirCounts COMMAND kernel_counts)
  set_tests_properties(Kernels.MeetTheirCounts PROPERTIES TIMEOUT 120)
endif()

if(YOKE_HAS_CUDA)
  yoke_add_pytest(ptx YOKE_NVCC=${CMAKE_CUDA_COMPILER} YOKE_BACKEND=$<TARGET_FILE:yoke_cuda>)
endif()
