# The Python package. The build tree has it in python/yoke, and scikit-build-core makes a wheel of what
# is installed here.

if(NOT SKBUILD AND EXISTS ${YOKE_ARROW_PREFIX}/bin/python)
  set(Python_EXECUTABLE ${YOKE_ARROW_PREFIX}/bin/python CACHE FILEPATH "A Python with nanobind")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3 CONFIG QUIET)
if(NOT nanobind_FOUND AND NOT SKBUILD)
  message(WARNING "No nanobind found, so yoke has no Python package; scripts/install-dependencies gets it")
  return()
endif()

set(libraries yoke_scheduler yoke_control yoke_runtime yoke_mpi_loader)
set_target_properties(${libraries} PROPERTIES POSITION_INDEPENDENT_CODE ON)
foreach(library ${libraries})
  # Without this, code for a shared library inlines none of its own file's functions.
  target_compile_options(${library} PRIVATE -fno-semantic-interposition)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(yoke_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(yoke_python PRIVATE src)
target_link_libraries(yoke_python PRIVATE yoke_mpi_loader yoke_runtime yoke_internals Boost::headers yoke_warnings)
target_link_options(yoke_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(yoke_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${YOKE_PACKAGE_DIR})
yoke_compile_by_folder(yoke_python)
add_dependencies(yoke_python yoke_mpi_module)

if(SKBUILD)
  target_link_libraries(yoke PRIVATE yoke_mpi_loader)
  install(TARGETS yoke yoke_python yoke_mpi_module DESTINATION yoke)
  install(FILES yoke_command.py DESTINATION .)
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/yoke yoke/*.py)
  file(MAKE_DIRECTORY ${YOKE_PACKAGE_DIR})
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/yoke/${module} ${YOKE_PACKAGE_DIR}/${module} SYMBOLIC)
  endforeach()
endif()
