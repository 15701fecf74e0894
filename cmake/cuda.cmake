# Sets YOKE_HAS_CUDA for yoke's own build, and enables the CUDA language where it is true.

include(${CMAKE_CURRENT_LIST_DIR}/nvcc.cmake)

block()
  yoke_find_nvcc(nvcc version)
  set(obstacle "")
  if(version VERSION_LESS 12)
    set(obstacle "${nvcc} is of CUDA ${version}, and yoke needs 12 or later.")
  endif()
  # Code for sm_80 also runs on 86 and 89, and the driver compiles the PTX for anything newer.
  set(architectures 75-real 80-real 90)
  if(version VERSION_LESS 13)
    list(PREPEND architectures 60-real 70-real)
  endif()
  yoke_choose_cuda("${nvcc}" "${version}" "${obstacle}" "${architectures}")
endblock()

if(YOKE_HAS_CUDA)
  yoke_enable_cuda()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  # One binary then starts on every node, with a driver or without.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
endif()
