# libyoke_parquet.so, which programs open when they first read or write Parquet. It alone links
# Arrow: the one that CMake finds, or else the one in pyarrow's wheel, which is installed with it.

find_package(Parquet 21 CONFIG QUIET)
file(GLOB wheel ${YOKE_ARROW_PREFIX}/lib/python3*/site-packages/pyarrow)
if(NOT Parquet_FOUND AND NOT wheel)
  message(WARNING "No Arrow found, so yoke cannot read Parquet; scripts/install-dependencies gets it")
  return()
endif()

add_library(yoke_parquet MODULE conversions.cpp file.cpp library.cpp writing.cpp)
target_include_directories(yoke_parquet PRIVATE ../src)
target_link_libraries(yoke_parquet PRIVATE yoke_warnings)
set_target_properties(yoke_parquet PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${YOKE_MODULE_DIR} INSTALL_RPATH $ORIGIN)
yoke_optimise_lightly(yoke_parquet)
yoke_compile_by_folder(yoke_parquet)
add_dependencies(yoke_runtime yoke_parquet)

if(Parquet_FOUND)
  target_link_libraries(yoke_parquet PRIVATE Parquet::parquet_shared)
  set_target_properties(yoke_parquet PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  file(GLOB arrow_libraries ${wheel}/libarrow.so.* ${wheel}/libparquet.so.*)
  target_include_directories(yoke_parquet SYSTEM PRIVATE ${wheel}/include)
  target_link_libraries(yoke_parquet PRIVATE ${arrow_libraries})
endif()

if(YOKE_INSTALL)
  install(TARGETS yoke_parquet LIBRARY DESTINATION ${YOKE_INSTALL_MODULE_DIR})
  if(NOT Parquet_FOUND)
    file(GLOB_RECURSE licences ${wheel}-*.dist-info/*LICENSE* ${wheel}-*.dist-info/*NOTICE*)
    install(FILES ${arrow_libraries} DESTINATION ${YOKE_INSTALL_MODULE_DIR})
    install(FILES ${licences} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/yoke/arrow)
  endif()
endif()
