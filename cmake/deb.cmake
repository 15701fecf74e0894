# `cpack`, in the build folder, writes a .deb that brings all that building and running a job takes.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The yoke authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION "The headers, static libraries and CMake package, and the yoke command.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build/")
# Under make, CPack would first build every test and example.
set(CPACK_CMAKE_GENERATOR Ninja)
# The packager's umask must not hide folders from users.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS
  "cmake (>= 3.25)" "g++ (>= 4:12)" make pkg-config openmpi-bin
  libfmt-dev libhwloc-dev libhwy-dev libopenmpi-dev libtomlplusplus-dev libxxhash-dev zlib1g-dev
  libbz2-dev liblz4-dev liblzma-dev libsimdjson-dev libzstd-dev)

include(CPack)
