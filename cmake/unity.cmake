option(YOKE_UNITY "Compile each of yoke's folders as one unit, which speeds up a first build" ON)

# yoke_compile_by_folder(TARGET...): most of the time that a small file takes goes on its headers,
# which a folder's files share. Names private to a file must therefore differ within its folder.
# A file that defines a macro, or has flags of its own, stays a unit by itself.
function(yoke_compile_by_folder)
  if(NOT YOKE_UNITY)
    return()
  endif()
  foreach(target ${ARGN})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    # g++ takes every file that a unit includes for a header.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
    get_target_property(sources ${target} SOURCES)
    get_target_property(home ${target} SOURCE_DIR)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home} NORMALIZE)
      file(STRINGS ${source} macros REGEX "^#define " LIMIT_COUNT 1)
      if(NOT macros)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
endfunction()
