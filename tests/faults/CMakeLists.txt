# Items that fail, ranks that are lost, and checkpoints, on clusters of threads.

yoke_add_gtest(faults_test
  SOURCES bad_items_test.cpp changed_data_test.cpp checkpoint_test.cpp checksums.cpp dear_items_test.cpp
          dropped_emits_test.cpp fail_message_test.cpp first_failure_test.cpp fixture_test.cpp
          lost_ranks_test.cpp stall_test.cpp streamed_results_test.cpp workflow.cpp
  LINK local_cluster ZLIB::ZLIB)
target_compile_definitions(faults_test PRIVATE YOKE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
set_source_files_properties(stall_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/comm/src)

if(YOKE_BUILD_PROGRAMS)
  add_executable(resumable resumable.cpp)
  target_link_libraries(resumable PRIVATE yoke_runtime yoke_warnings)
  target_compile_options(resumable PRIVATE -O1)
  yoke_add_pytest(stored_files)

  add_executable(crashing crashing.cpp)
  target_link_libraries(crashing PRIVATE yoke_runtime yoke_warnings)
  yoke_add_pytest(crashes)
endif()
