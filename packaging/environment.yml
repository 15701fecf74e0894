# All that yoke needs, for clusters where you have no root. docs/guides/install.md has the commands.
name: yoke
channels:
  - conda-forge
  - nodefaults
dependencies:
  # nvcc 12.9 takes no later g++ than 14.
  - gcc_linux-64=14
  - gxx_linux-64=14
  - cmake>=3.25
  - ninja
  - pkg-config
  - openmpi
  - cli11
  - fmt
  - libboost-devel
  - libhwloc
  - libhwy
  - libxml2-devel  # hwloc.pc asks for it
  - nlohmann_json
  - tomlplusplus
  - xxhash
  - zlib
  - bzip2
  - libparquet
  - liblzma-devel
  - lz4-c
  - simdjson
  - zstd
  # For GPUs. CUDA 12 is the last that builds for the P100 and the V100.
  # - cuda-nvcc=12.9
  # - cuda-cudart-static=12.9
  # - nccl
