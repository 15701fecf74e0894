# What the examples share, less their jobs.
add_library(example_support STATIC csv_flags.cpp cublas.cpp options.cpp)
target_link_libraries(example_support
  PUBLIC yoke::reproducible
  PRIVATE yoke::yoke CLI11::CLI11 ${CMAKE_DL_LIBS} yoke_warnings)
yoke_optimise_lightly(example_support)
# For `#pragma omp simd` alone: no OpenMP library is linked.
target_compile_options(example_support INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fopenmp-simd>")

foreach(example wordcount groupby join pagerank terasort kmers kmeans simple_kmeans sweep montecarlo histogram
                own_policy)
  yoke_add_job(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE example_support yoke_warnings)
endforeach()

# It runs only on CPUs, so the host's compiler builds it.
add_executable(oscillator oscillator.cpp)
target_link_libraries(oscillator PRIVATE yoke::yoke Boost::headers yoke_warnings)

yoke_add_job(embedded embedded.cpp)
target_link_libraries(embedded PRIVATE yoke::mpi yoke_warnings)

pkg_check_modules(openblas IMPORTED_TARGET GLOBAL openblas)
if(openblas_FOUND)
  yoke_add_job(knn knn.cpp)
  target_link_libraries(knn PRIVATE example_support PkgConfig::openblas yoke_warnings)
else()
  message(STATUS "No OpenBLAS found: the knn example is left out")
endif()
