# yoke::run_on, in programs that run MPI themselves.

add_executable(embedded_on_host ${PROJECT_SOURCE_DIR}/examples/mapreduce/embedded.cpp)
target_link_libraries(embedded_on_host PRIVATE backend_on_host)
add_executable(guest guest.cpp)
target_link_libraries(guest PRIVATE yoke_runtime)
# yoke::mpi would bring the real CUDA backend.
foreach(program embedded_on_host guest)
  target_compile_definitions(${program} PRIVATE $<TARGET_PROPERTY:yoke_mpi,INTERFACE_COMPILE_DEFINITIONS>)
  target_link_libraries(${program} PRIVATE MPI::MPI_C yoke_warnings)
endforeach()

yoke_add_pytest(embedding)
