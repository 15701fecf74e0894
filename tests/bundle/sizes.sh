#!/usr/bin/env bash
# In place of benchmarks/gpu/sizes.sh, for the stand-in: just enough to take every path of `run`.
# shellcheck disable=SC2034

caveat="REHEARSAL on a stand-in for CUDA: no figure or verdict here says anything about a GPU."

input_bytes=120000 copies=3
runs=1 cached_runs=2 kmeans_passes=2 montecarlo_milliseconds=1
sort_bytes=50000 join_rows=700 pagerank_nodes=600 pagerank_passes=2

point_rows=500 query_rows=3
convnet_cases=("--height 33 --width 32 --channels 2")
convnet_memories=(80%)
sanitized_convnet="--height 32 --width 32 --channels 2"

forms=("one value: Sum" "keys: none emitted")
operator_settings=(devices.memory=80% devices.memory=2MiB shuffle.memory=1MiB)
nccl_forms=("large side data")
# PyTorch cannot use the stand-in.
pytorch_rows=20000 pytorch_width=256
pytorch_devices=(--yoke-set devices.cpu_threads=1)
