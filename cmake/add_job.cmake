# yoke_add_job(NAME FILE...): a program whose FILEs submit jobs. nvcc builds them where there is
# one, and the C++ compiler elsewhere. Add sources that hold no job with target_sources().
# It is a macro because a language can be enabled only in the caller's own scope.
macro(yoke_add_job name)
  if(${ARGC} LESS 2)
    message(FATAL_ERROR "yoke: yoke_add_job needs a name and at least one source file")
  endif()
  if(YOKE_HAS_CUDA)
    yoke_enable_cuda()
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
  else()
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  endif()
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
  target_link_libraries(${name} PRIVATE yoke::yoke)
  yoke_optimise_by_default(${name})
endmacro()

# With no build type, CMake optimises nothing. Any -O of the user's own wins over this one.
function(yoke_optimise_by_default)
  foreach(language CXX CUDA)
    if(NOT CMAKE_${language}_FLAGS MATCHES "(^| )-O")
      foreach(target ${ARGN})
        target_compile_options(${target} BEFORE PRIVATE "$<$<AND:$<CONFIG:>,$<COMPILE_LANGUAGE:${language}>>:-O3>")
      endforeach()
    endif()
  endforeach()
endfunction()
