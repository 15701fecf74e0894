add_library(misuse_baseline OBJECT jobs.cpp)
target_link_libraries(misuse_baseline PRIVATE yoke_runtime yoke_warnings)

# The tests take the installed headers as CMake passes them: as system headers, in which compilers
# give no warnings.
set(include ${PROJECT_SOURCE_DIR}/runtime/include)
if(YOKE_INSTALL AND NOT IS_ABSOLUTE ${CMAKE_INSTALL_INCLUDEDIR})
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  set(include ${prefix}/${CMAKE_INSTALL_INCLUDEDIR})
  add_test(NAME Misuse.InstallHeaders
           COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component headers --prefix ${prefix})
  set_tests_properties(Misuse.InstallHeaders PROPERTIES TIMEOUT 120 FIXTURES_SETUP installed_headers)
endif()
set(arguments -std=c++20 -isystem ${include} ${CMAKE_CURRENT_SOURCE_DIR}/jobs.cpp)

function(expect_compile_error macro message)
  add_test(NAME Misuse.${macro} COMMAND ${CMAKE_CXX_COMPILER} -fsyntax-only -D${macro} ${arguments})
  set_tests_properties(Misuse.${macro} PROPERTIES TIMEOUT 120 FIXTURES_REQUIRED installed_headers
    PASS_REGULAR_EXPRESSION "yoke: ${message}" FAIL_REGULAR_EXPRESSION "error:.*error:")
endfunction()

expect_compile_error(POINTER_IN_JOB "a job must be trivially copyable and hold no pointers")
expect_compile_error(VIEW_IN_JOB "a job must be trivially copyable and hold no pointers")
expect_compile_error(FINISH_IN_PLACE "Reduce must be [^\n]* no finish")
expect_compile_error(MUTABLE_SPLIT_POINT "a source's split_point must be")
expect_compile_error(DESCRIBE_ALONE "a source needs both")
expect_compile_error(PADDED_KEY "Key must have no padding")
expect_compile_error(NO_VALUE "a job needs 'using Value")
expect_compile_error(STRING_VALUE "Value must be trivially copyable")
expect_compile_error(NO_MERGE "Reduce must be an empty struct with identity")
expect_compile_error(NO_REDUCE "a job with keys needs 'using Reduce")
expect_compile_error(WRONG_SIDE_DATA "a job needs 'YOKE_HD void map")
expect_compile_error(TEXT_IN_TOP_K "TopK cannot keep Text[^\n]* use cluster.top")
expect_compile_error(REDUCER_IN_CHAIN "each job of a chain but the last must be a transform")
expect_compile_error(WRONG_PREPARE "a job with Prepared, [^\n]* needs 'void prepare")
expect_compile_error(WRONG_TILE "a layer needs 'void map_tile")
expect_compile_error(CAPTURING_SORT_KEY "a sort's key function must be a lambda that captures nothing")
expect_compile_error(STRUCT_SORT_KEY "a sort key is a number")
expect_compile_error(UNLIKE_JOIN_KEYS "a join needs two datasets")
expect_compile_error(STRUCT_AS_CSV "text, CSV, JSON and Parquet output need numbers")

# The error names both types, in under 20 lines.
string(REPEAT "[^\n]*\n" 20 twenty_lines)
foreach(macro_and_types "WRONG_ITEM;int;yoke::Span<char>" "WRONG_LINK;yoke::Span<char>;int")
  list(POP_FRONT macro_and_types macro given taken)
  expect_compile_error(${macro} "")
  set_tests_properties(Misuse.${macro} PROPERTIES FAIL_REGULAR_EXPRESSION "^${twenty_lines}"
    PASS_REGULAR_EXPRESSION "${given}[;,] (MapTakes = )?${taken}.*yoke: the job's map takes another type of item")
endforeach()

if(YOKE_HAS_CUDA)
  # With none of the flags that users get by linking yoke::yoke.
  function(expect_nvcc_error macro message)
    add_test(NAME Misuse.Nvcc.${macro}
             COMMAND ${CMAKE_CUDA_COMPILER} -x cu -ptx -o ${macro}.ptx -D${macro} ${arguments})
    set_tests_properties(Misuse.Nvcc.${macro} PROPERTIES TIMEOUT 120 FIXTURES_REQUIRED installed_headers
      PASS_REGULAR_EXPRESSION "${message}")
  endfunction()

  expect_nvcc_error(HOST_CALL "error[^\n]*calling a __host__ function")
  expect_nvcc_error(HOST_CALL_BEHIND_CONSTEXPR "error[^\n]*calling a constexpr __host__ function")
  expect_nvcc_error(POINTER_IN_JOB "yoke: a job must be trivially copyable and hold no pointers")

  yoke_add_pytest(host_calls YOKE_NVCC=${CMAKE_CUDA_COMPILER} YOKE_INCLUDE=${include})
  set_tests_properties(Programs.host_calls PROPERTIES FIXTURES_REQUIRED installed_headers)
endif()

add_test(NAME Jobs.CompileWithALargeHeaderLibrary
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -O3 -c -o large_library.o -I${PROJECT_SOURCE_DIR}/runtime/include
                 ${CMAKE_CURRENT_SOURCE_DIR}/large_library.cpp)
set_tests_properties(Jobs.CompileWithALargeHeaderLibrary PROPERTIES TIMEOUT 120)

add_library(misuse_fractions_baseline OBJECT fractions.cpp)
target_link_libraries(misuse_fractions_baseline PRIVATE yoke_runtime yoke_warnings)
foreach(form value keyed key item dense cell span field pair group prepare)
  add_test(NAME Misuse.Fraction.${form}
           COMMAND ${CMAKE_CXX_COMPILER} -fsyntax-only -std=c++20 -DFRACTION_IN=${form}
                   -I${PROJECT_SOURCE_DIR}/runtime/include ${CMAKE_CURRENT_SOURCE_DIR}/fractions.cpp)
  set_tests_properties(Misuse.Fraction.${form} PROPERTIES TIMEOUT 120 FAIL_REGULAR_EXPRESSION "error:.*error:"
    PASS_REGULAR_EXPRESSION "yoke: a floating-point number would lose its fraction")
endforeach()
