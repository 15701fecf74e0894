add_library(yoke_comm STATIC
  src/launcher/environment.cpp
  src/launcher/pmix.cpp
  src/local/local_transport.cpp
  src/mpi/launcher.cpp
  src/mpi/lent_communicator.cpp
  src/mpi/mpi_transport.cpp
  src/mpi/site_settings.cpp
  src/nccl/library.cpp
  src/nccl/nccl_group.cpp
  src/nccl/nccl_log.cpp)
target_include_directories(yoke_comm PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_compile_definitions(yoke_comm PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(yoke_comm PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS} yoke_warnings)

if(YOKE_PYTHON)
  # What links this object before yoke_comm takes no MPI code from that, and opens the module instead.
  add_library(yoke_mpi_loader OBJECT src/module/loader.cpp)
  add_library(yoke_mpi_module MODULE src/module/entry.cpp)
  foreach(target yoke_mpi_loader yoke_mpi_module)
    target_include_directories(${target} PRIVATE src)
    target_link_libraries(${target} PRIVATE yoke_comm yoke_warnings)
  endforeach()
  set_target_properties(yoke_comm PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_options(yoke_mpi_loader INTERFACE LINKER:--as-needed)
  target_link_options(yoke_mpi_module PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(yoke_mpi_module PROPERTIES OUTPUT_NAME yoke_mpi LIBRARY_OUTPUT_DIRECTORY ${YOKE_PACKAGE_DIR})
endif()
