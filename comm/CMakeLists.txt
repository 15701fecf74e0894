add_library(yoke_comm STATIC
  src/local/local_transport.cpp
  src/mpi/launcher.cpp
  src/mpi/lent_communicator.cpp
  src/mpi/mpi_transport.cpp
  src/mpi/pmix.cpp
  src/mpi/site_settings.cpp
  src/nccl/library.cpp
  src/nccl/nccl_group.cpp
  src/nccl/nccl_log.cpp)
target_include_directories(yoke_comm PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(yoke_comm PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(yoke_comm PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS} yoke_warnings)
