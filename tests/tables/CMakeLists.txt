# Parquet, JSON Lines, compressed shards and folders of parts. json_fuzz.cpp is a libFuzzer target.

yoke_add_gtest(tables_test
  SOURCES json_fuzz.cpp json_test.cpp parts_test.cpp shards_test.cpp
  LINK local_cluster rapidcheck ZLIB::ZLIB)

if(NOT YOKE_BUILD_PROGRAMS)
  return()
endif()
add_executable(convert_table convert_table.cpp)
target_link_libraries(convert_table PRIVATE yoke_runtime yoke_warnings)
yoke_optimise_lightly(convert_table)

# These take pyarrow for their reference, and DuckDB and Polars where they are installed beside it.
if(TARGET yoke_parquet AND EXISTS ${YOKE_ARROW_PREFIX}/bin/python)
  set(YOKE_TEST_PYTHON ${YOKE_ARROW_PREFIX}/bin/python)
  yoke_add_pytest(parquet)
  yoke_add_pytest(inputs)
endif()
