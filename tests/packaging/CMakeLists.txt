# scripts/check-packaging runs test_slow_routes.py.
if(YOKE_INSTALL)
  set(nvcc "")
  if(YOKE_HAS_CUDA)
    set(nvcc ${CMAKE_CUDA_COMPILER})
  endif()
  yoke_add_pytest(prefix YOKE_NVCC=${nvcc} CXX=${CMAKE_CXX_COMPILER})
endif()
yoke_add_pytest(slurm_script)
