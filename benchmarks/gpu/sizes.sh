#!/usr/bin/env bash
# How much work the bundle gives a real GPU. scripts/gpu-bundle and `run` both read this.
# shellcheck disable=SC2034

# Printed above and below the figures.
caveat=''

# Each timed input is this many copies of one piece.
input_bytes=8200000000 copies=32
runs=5 cached_runs=31 kmeans_passes=20 montecarlo_milliseconds=1000
sort_bytes=2000000000 join_rows=50000000 pagerank_nodes=16000000 pagerank_passes=5

# The cases whose answers a CPU gives when the bundle is packed.
point_rows=200000 query_rows=300
convnet_cases=("--height 97 --width 45 --batch 3" "--height 512 --width 512")
# No limit, and a quarter and a sixteenth of what one image of 512 by 512 needs.
convnet_memories=(80% 80MiB 20MiB)
sanitized_convnet="--height 97 --width 45 --channels 8"

# None stands for all the usual ones.
forms=()
# The second takes the data in partitions, and the third shuffles the join.
operator_settings=(devices.memory=80% devices.memory=2MiB shuffle.memory=1MiB)
nccl_forms=("large side data" "large dense results" "keys: words"
  "keys: fixed size, custom reducer" "wide sums: dense numbers" "moving blocks"
  "operators: sort" "operators: join")
pytorch_rows=4000000 pytorch_width=8192
pytorch_devices=(--yoke-set devices.min_gpus=1 --yoke-set devices.cpu_threads=0)
