yoke_add_gtest(operators_test
  SOURCES bursts_test.cpp chain_test.cpp exact_sum_test.cpp join_test.cpp key_table_test.cpp
          limits_test.cpp numbers_test.cpp properties_test.cpp round_trip_test.cpp write_test.cpp
  LINK local_cluster rapidcheck Boost::headers)

if(YOKE_BUILD_PROGRAMS)
  add_executable(bursts bursts.cpp)
  target_link_libraries(bursts PRIVATE yoke_runtime yoke_warnings)
  target_compile_options(bursts PRIVATE -O1)
  yoke_add_pytest(bursts)
endif()
