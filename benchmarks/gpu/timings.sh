#!/usr/bin/env bash
# For `run`: the parts that measure the machine and time jobs, on the first GPU.
# shellcheck disable=SC2034,SC2154  # It shares the variables of `run`.

readonly point_columns=16 k=64 table_keys=1000
input='' input_kind='' input_problem=''

# Inputs on a disk are written back while the first timings run, or take long to sync.
choose_input_folder() {
  local parent=${TMPDIR:-/tmp} free_kib
  free_kib=$(df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 { print $4 }')
  if [[ -z ${TMPDIR-} && -w /dev/shm ]] && ((${free_kib:-0} * 1024 > 2 * input_bytes)); then
    parent=/dev/shm
  fi
  inputs=$(mktemp -d -p "$parent" yoke-inputs.XXXXXX) || die "cannot make a folder in $parent"
  input=$inputs/input
  row "" "timed inputs" "$((input_bytes / 1000)) kB each, in $parent; medians after a warm-up"
  ((input_bytes >= 8000000000)) || row "" "" "The targets are meant for 8 GB or more."
}

# use_input KIND: leaves that kind in $input, and the right answers for it in $scratch/answers.
use_input() {
  local piece_bytes=$(((input_bytes / copies + 63) / 64 * 64)) size job=()
  [[ -n $inputs ]] || choose_input_folder
  if [[ $input_kind != "$1" ]]; then
    case $1 in
      words) size=("$piece_bytes") ;;
      table) size=("$piece_bytes" "$table_keys") ;;
      points)
        size=($((piece_bytes / 4 / point_columns)) "$point_columns")
        job=("$k" "$kmeans_passes")
        ;;
    esac
    rm -f -- "$input"
    input_kind=$1 input_problem=''
    packed 30 make_input "$1" "$inputs/piece" "${size[@]}" &&
      packed 120 timed_input "$1" "$inputs/piece" "$copies" "$input" ${job[@]+"${job[@]}"} &&
      mv -- "$scratch/out" "$scratch/answers" && rm -- "$inputs/piece" &&
      step 90 sync "$input" || input_problem=$problem
  fi
  [[ -n $input_problem ]] || return 0
  row FAIL "making the $1" "$input_problem"
  return 1
}

# use_answers KIND ARGUMENT...: leaves the right answers for a job with no such input.
use_answers() {
  input_kind=''
  packed 60 timed_input "$@" && mv -- "$scratch/out" "$scratch/answers" && return
  row FAIL "the right answer for $1" "$problem"
  return 1
}

# on_first_gpu LIMIT PROGRAM ARGUMENT...
on_first_gpu() {
  local visible=${CUDA_VISIBLE_DEVICES-0}
  if [[ $2 == *.py ]]; then
    CUDA_VISIBLE_DEVICES=${visible%%,*} step "$1" python3 "$bundle/$2" "${@:3}"
  else
    CUDA_VISIBLE_DEVICES=${visible%%,*} packed "$@"
  fi
}

# time_runs WHAT FIGURE JOB TOLERANCE PROGRAM ARGUMENT...: checks the answer of every run against
# the right one for JOB, and only then keeps the speed as FIGURE.
time_runs() {
  local what=$1 figure=$2 unit=B verdict
  case $3 in
    montecarlo) unit=' samples' ;;
    join) unit=' rows' ;;
    pagerank) unit=' nodes' ;;
  esac
  value_of "$3" "$scratch/answers" >"$scratch/right"
  if ! on_first_gpu 60 "${@:5}"; then
    row FAIL "$what" "$problem"
  elif verdict=$(awk -v tolerance="$4" -v figure="$figure" -v unit="$unit" \
    -f "$bundle/runs.awk" "$scratch/right" "$scratch/out"); then
    echo "${verdict%%$'\n'*}" >>"$logs/figures.tsv"
    row ok "$what" "${verdict#*$'\n'}"
  else
    row FAIL "$what" "$verdict"
    cp -- "$scratch/right" "$logs/$figure.right"
    cp -- "$scratch/out" "$logs/$figure.wrong"
  fi
}

# time_job WHAT FIGURE JOB TOLERANCE ARGUMENT...: the same for a job of yoke's, with its report.
time_job() {
  local bottleneck
  time_runs "${@:1:4}" timed_jobs "${@:5}" --yoke-report "$logs/$2.json"
  bottleneck=$(grep -m 1 '^yoke: bottleneck' "$scratch/err") || return 0
  row "" "" "${bottleneck#yoke: }"
}

part_machine() {
  local what detail
  use_input words || return
  if on_first_gpu 60 limits_baseline "$input" "$runs"; then
    row ok "the machine, in plain CUDA" "$card"
  else
    row FAIL "the machine, in plain CUDA" "$problem"
  fi
  cat "$scratch/out" >>"$logs/figures.tsv"
  while IFS=$'\t' read -r what detail; do
    row "" "  $what" "$detail"
  done < <(awk -F '\t' '
    function speed(what) { printf "%s\t%.4g GB/s\n", what, $2 / 1e9 }
    function delay(what) { printf "%s\t%.4g us\n", what, $2 * 1e6 }
    $1 == "upload" { speed("pinned upload") }
    $1 == "readers" { readers = $2 }
    $1 == "read" { speed("reading, " readers " at once") }
    $1 == "read_and_upload" { speed("reading while uploading") }
    $1 == "device_copy" { speed("device copy, read plus written") }
    $1 == "launch_seconds" { delay("empty launch") }
    $1 == "launch_and_wait_seconds" { delay("empty launch, and waiting for it") }' "$scratch/out")
}

part_sum() {
  use_input words || return
  time_job "streamed sum" streamed_sum sum 0 "$runs" sum "$input" "${gpu_only[@]}"
  time_job "cached sum" cached_sum sum 0 "$cached_runs" cached-sum "$input" "${gpu_only[@]}"
}

part_chain() {
  use_input words || return
  time_job "chain, as one job" chain_fused chain 0 "$runs" chain "$input" "${gpu_only[@]}"
  time_job "chain, as three jobs" chain_steps chain 0 "$runs" steps "$input" "${gpu_only[@]}"
}

part_wordcount() {
  local job=(wordcount 0 "$runs" wordcount)
  use_input words || return
  time_job "word count, GPU" wordcount_gpu "${job[@]}" "$input" "${gpu_only[@]}"
  time_job "word count, GPU and CPU" wordcount_both "${job[@]}" "$input" "${with_gpu[@]}"
  time_runs "word count, plain CUDA" wordcount_baseline wordcount 0 \
    wordcount_baseline "$input" "$runs"
}

part_groupby() {
  local job=(groupby 1e-10 "$runs" groupby)
  use_input table || return
  time_job "group-by, GPU" groupby_gpu "${job[@]}" "$input" "${gpu_only[@]}"
  time_job "group-by, all cores" groupby_cpu "${job[@]}" "$input" "${cpu_only[@]}"
}

part_kmeans() {
  use_input points || return
  time_job "k-means, GPU" kmeans_gpu kmeans 1e-8 \
    "$runs" kmeans "$input" "$k" "$kmeans_passes" "${gpu_only[@]}"
  # In float, a few close calls go to the other centre, and later passes build on those.
  time_runs "k-means, plain CUDA" kmeans_baseline kmeans 0.02 \
    kmeans_baseline "$input" "$k" "$kmeans_passes" "$runs"
}

part_montecarlo() {
  local job=(montecarlo 0 "$runs" montecarlo "$montecarlo_milliseconds")
  use_answers samples || return
  time_job "Monte Carlo, GPU" montecarlo_gpu "${job[@]}" "${gpu_only[@]}"
  time_job "Monte Carlo, all cores" montecarlo_cpu "${job[@]}" "${cpu_only[@]}"
  time_job "Monte Carlo, GPU and CPU" montecarlo_both "${job[@]}" "${with_gpu[@]}"
}

# time_operator WHAT FIGURE JOB TOLERANCE ARGUMENT...: a job that the GPU must do all by itself.
time_operator() {
  time_job "$@" "${gpu_operators[@]}"
  [[ ! -f $logs/$2.json ]] || ran_on_gpu "$logs/$2.json" || row FAIL "$1, on the GPU" "$problem"
}

# time_cupy WHAT FIGURE JOB TOLERANCE ARGUMENT...
time_cupy() {
  if step 60 python3 -c 'import cupy'; then
    time_runs "${@:1:4}" cupy_rivals.py "${@:5}"
  else
    row skip "$1" "this machine has no CuPy"
  fi
}

part_sort() {
  [[ -n $inputs ]] || choose_input_folder
  input_kind=''
  if ! packed 60 make_input records "$input" "$sort_bytes"; then
    row FAIL "making the records" "$problem"
  elif use_answers sort "$input"; then
    time_operator "sort, GPU" sort_gpu sort 0 "$runs" sort "$input"
    time_runs "sort, plain CUB" sort_baseline sort 0 sort_baseline "$input" "$runs"
  fi
}

part_join() {
  local job=(join 0 "$runs" join "$join_rows")
  use_answers join "$join_rows" || return
  time_operator "join, GPU" join_gpu "${job[@]}"
  grep -qs '"BroadcastJoin"' "$logs/join_gpu.json" || row "" "" "The join was shuffled."
  time_cupy "join, CuPy" join_cupy "${job[@]}"
}

part_pagerank() {
  local job=(pagerank 1e-9 "$runs" pagerank "$pagerank_nodes" "$pagerank_passes")
  use_answers "${job[@]:3}" || return
  time_job "PageRank, GPU" pagerank_gpu "${job[@]}" "${gpu_only[@]}"
  time_cupy "PageRank, CuPy" pagerank_cupy "${job[@]}"
}

judge_targets() {
  local verdict what detail heading="Targets:"
  while IFS=$'\t' read -r verdict what detail; do
    [[ -z $heading ]] || say "$heading"
    heading=''
    row "$verdict" "$what" "$detail; $card"
  done < <(awk -v parts="${parts[*]}" -f "$bundle/targets.awk" "$logs/figures.tsv" ||
    printf 'FAIL\tjudging\tawk failed\n')
}

# Every wheel in the bundle is unpacked, so one that the machine's Python lacks can be put there too.
part_pytorch() {
  local python=(env "PYTHONPATH=$scratch/python${PYTHONPATH:+:$PYTHONPATH}" python3) job wheel
  for wheel in "$bundle"/*.whl; do
    if ! step 30 python3 -m zipfile -e "$wheel" "$scratch/python"; then
      row FAIL "unpacking ${wheel##*/}" "$problem"
      return
    fi
  done
  if ! step 60 "${python[@]}" -c 'import cloudpickle, pyarrow, torch'; then
    row skip "PyTorch" "python3 lacks PyTorch, pyarrow or cloudpickle; put its wheel in the bundle"
    return
  fi
  for job in loop yoke overflow; do
    if step 90 "${python[@]}" "$bundle/pytorch_job.py" "$job" "$scratch" "$pytorch_rows" \
      "$pytorch_width" "${pytorch_devices[@]}" --yoke-report "$logs/pytorch_$job.json"; then
      cat "$scratch/out" >>"$logs/figures.tsv"
      row ok "PyTorch, $job" "$(awk '{ printf "%.4g rows/s", $2 }' "$scratch/out")"
    else
      row FAIL "PyTorch, $job" "$problem"
    fi
  done
}
