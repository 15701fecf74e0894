# Decides whether the user's nvcc can build jobs for a yoke that is already compiled.

# Of a list such as "75-real;90". It is empty for "native" or "all".
function(yoke_oldest_architecture result architectures)
  string(REGEX MATCHALL "[0-9]+" numbers "${architectures}")
  list(SORT numbers COMPARE NATURAL)
  list(POP_FRONT numbers oldest)
  set(${result} "${oldest}" PARENT_SCOPE)
endfunction()

# Both arguments are empty if yoke was built with no CUDA backend.
function(yoke_match_cuda backend_version backend_architectures)
  yoke_find_nvcc(nvcc version)
  string(REGEX MATCH "^[0-9]+" backend_major "${backend_version}")
  set(obstacle "")
  if(NOT backend_version)
    string(CONCAT obstacle "the yoke in ${yoke_DIR} was built without CUDA. "
                           "To use ${nvcc}, build yoke again with -DYOKE_CUDA=ON.")
  elseif(NOT version MATCHES "^${backend_major}\\." OR version VERSION_LESS backend_version)
    # The backend is linked with the CUDA runtime of the user's toolkit.
    string(CONCAT obstacle "the yoke in ${yoke_DIR} needs CUDA ${backend_version} or a later "
                           "${backend_major}.x, and ${nvcc} is of CUDA ${version}. Name another nvcc "
                           "with -DCMAKE_CUDA_COMPILER, or build yoke again with this one.")
  endif()
  yoke_choose_cuda("${nvcc}" "${version}" "${obstacle}" "${backend_architectures}")

  if(NOT YOKE_HAS_CUDA)
    get_target_property(libraries yoke::yoke INTERFACE_LINK_LIBRARIES)
    list(REMOVE_ITEM libraries yoke::cuda)
    set_property(TARGET yoke::yoke PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
    return()
  endif()

  set(architectures "$ENV{CUDAARCHS}")
  if(DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(architectures "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
  message(STATUS "yoke: jobs will run on CPUs and GPUs, built by ${nvcc} for ${architectures}")
  yoke_oldest_architecture(wanted "${architectures}")
  yoke_oldest_architecture(built "${backend_architectures}")
  if(wanted LESS built)
    message(WARNING "yoke: CMAKE_CUDA_ARCHITECTURES has ${wanted}, but the yoke in ${yoke_DIR} has "
                    "no code for GPUs older than ${built}. To use those, build yoke again for them.")
  endif()
endfunction()
