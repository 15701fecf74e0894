# What scripts/gpu-bundle takes to a real GPU. This is a folder of its own because a source file has
# one language in each folder.

list(TRANSFORM form_checks PREPEND ../)
yoke_add_job(check_forms ${form_checks})
target_link_libraries(check_forms PRIVATE check_forms_main test_base)

if(YOKE_HAS_CUDA)
  # Jobs with kernels of their own must also build where there is no nvcc.
  add_test(NAME Forms.CompileWithoutKernels
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/runtime/include
                   -I${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/tests/forms/batch_checks.cpp)
  set_tests_properties(Forms.CompileWithoutKernels PROPERTIES TIMEOUT 120)

  add_executable(cuda_rules ../cuda_on_host/rules/rules.cu)
  target_compile_options(cuda_rules PRIVATE --Werror=all-warnings)
  add_test(NAME RealGpu.FollowsTheStandInsRules COMMAND cuda_rules)
  set_tests_properties(RealGpu.FollowsTheStandInsRules PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
endif()
