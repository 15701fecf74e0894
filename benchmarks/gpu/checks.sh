#!/usr/bin/env bash
# For `run`: the parts that check answers and time nothing.
# shellcheck disable=SC2154  # It shares the variables of `run`.

# tally WHAT: the row for a step that printed "ok|FAIL<TAB>name" lines.
tally() {
  local passed failed
  passed=$(grep -c $'^ok\t' "$scratch/out")
  failed=$(grep -c $'^FAIL\t' "$scratch/out")
  if ((status == 0 && passed > 0 && failed == 0)); then
    row ok "$1" "$passed of $passed"
  else
    row FAIL "$1" "$passed passed, $failed failed; $problem"
    awk -F '\t' '$1 == "FAIL" && ++n <= 5 { print "        " $2 }' "$scratch/out" |
      tee -a "$logs/table.txt"
  fi
}

# Shows that the packed programs and libraries work on this machine.
check_start_without_gpu() {
  local program
  printf 'b a b\n' >"$scratch/words"
  if ! packed 20 wordcount "$scratch/words"; then
    row FAIL "word count on the CPU" "$problem"
  elif [[ $(<"$scratch/out") != $'b\t2\na\t1' ]]; then
    row FAIL "word count on the CPU" "wrong counts"
  else
    row ok "word count on the CPU" "right counts"
  fi
  for program in "$bin"/*; do
    if ! step 10 "${loader[@]}" --list "$program"; then
      row FAIL "${program##*/}" "$problem"
      return
    fi
  done
  row ok "the other programs" "find their libraries"
}

# check_forms WHAT NAME OPTION...
check_forms() {
  packed 45 check_forms ${forms[@]+"${forms[@]}"} "${@:3}" --yoke-report "$logs/$2.json"
  tally "job forms, $1"
}

part_forms() {
  check_forms "GPU only" forms_gpu "${gpu_operators[@]}"
  check_forms "GPU with 8 MiB" forms_small_gpu "${gpu_only[@]}" --yoke-set devices.memory=8MiB
  check_forms "GPU and CPU" forms_both "${with_gpu[@]}"
}

# ran_on_gpu REPORT: whether GPUs did all the work of its operators. If not, sets problem.
ran_on_gpu() {
  problem=$(awk '
    $1 == "\"operator_batches\":" { inside = 1 }
    inside && $1 == "\"gpu\":" { on_gpu += $2 }
    inside && $1 == "\"host\":" { on_host += $2 }
    /}/ { inside = 0 }
    $1 == "\"gpu_fallbacks\":" && $2 == "[" { getline; cause = $0 }
    END {
      if (on_gpu == 0 || on_host > 0 || cause != "")
        printf "%d batches on the GPU, %d on the host%s", on_gpu, on_host, cause
    }' "$1") && [[ -z $problem ]]
}

part_operators() {
  local setting operator report
  for setting in "${operator_settings[@]}"; do
    for operator in sort reduce join; do
      report=$logs/${operator}_${setting//[^a-zA-Z0-9]/_}.json
      if packed 30 check_forms "operators: $operator" "${gpu_operators[@]}" --yoke-set "$setting" \
        --yoke-report "$report" && ran_on_gpu "$report"; then
        row ok "$operator, $setting" "right, and all on the GPU"
      else
        row FAIL "$operator, $setting" "$(grep -m 1 $'^FAIL\t' "$scratch/out" || echo "$problem")"
      fi
    done
  done
}

part_rules() {
  packed 30 cuda_rules
  tally "the stand-in's rules on this GPU"
}

# failed_with LIBRARY WHAT: the row for a failed step that needs one of NVIDIA's libraries.
failed_with() {
  if [[ -z $(path_of_library "${1,,}") ]]; then
    row skip "$2" "this machine has no $1"
  else
    row FAIL "$2" "$problem"
  fi
}

# compare_with_cpu NAME: the row for an example that has printed its output.
compare_with_cpu() {
  if [[ $(sha256sum <"$scratch/out") == "$(sha256sum <"$bundle/answers/$1")" ]]; then
    row ok "$1" "same output as a CPU"
  else
    row FAIL "$1" "the output differs from a CPU's"
    cp -- "$scratch/out" "$logs/$1.wrong"
  fi
}

# same_step EXPECTED: whether convnet has printed those numbers, or nearly.
same_step() {
  awk -v expected="$1" 'BEGIN { split(expected, words, " ") }
    { error = $2 / words[2 * NR] - 1; if (!(error < 1e-3 && error > -1e-3) || /nan/) bad = 1 }
    END { exit bad || NR != 2 }' "$scratch/out"
}

check_convnet() {
  local flags expected memory what words
  while IFS=$'\t' read -r flags expected; do
    read -ra words <<<"$flags"
    for memory in "${convnet_memories[@]}"; do
      what="convnet ${words[1]} x ${words[3]} in $memory"
      if ! packed 30 convnet_for_gpus "${words[@]}" "${gpu_only[@]}" \
        --yoke-set "devices.memory=$memory" \
        --yoke-report "$logs/convnet_${words[1]}_${memory%\%}.json"; then
        failed_with cuDNN "$what"
        return
      elif same_step "$expected"; then
        row ok "$what" "as on a CPU"
      else
        row FAIL "$what" "the numbers differ from a CPU's"
      fi
    done
  done <"$bundle/answers/convnet.tsv"
}

part_kernels() {
  local points=$scratch/points queries=$scratch/queries
  if packed 20 make_input points "$points" "$point_rows" 16 &&
    packed 20 make_input points "$queries" "$query_rows" 16; then
    if packed 30 histogram "$points" "${gpu_only[@]}" --yoke-report "$logs/histogram.json"; then
      compare_with_cpu histogram
    else
      row FAIL histogram "$problem"
    fi
    if packed 30 knn_for_gpus "$points" "$queries" --k 8 "${gpu_only[@]}" \
      --yoke-report "$logs/knn.json"; then
      compare_with_cpu knn
    else
      failed_with cuBLAS knn
    fi
  else
    row FAIL "making the points" "$problem"
  fi
  check_convnet
}

# The bundle has no mpirun, so the GPUs are all in one rank.
part_nccl() {
  local form report policy bytes reason
  if ((gpus < 2)); then
    row skip NCCL "there is one GPU"
    return
  fi
  for form in "${nccl_forms[@]}"; do
    # Every GPU must get items, but only `adaptive` moves blocks.
    policy=equal report=$logs/nccl_${form//[^a-z]/_}.json
    [[ $form != "moving blocks" ]] || policy=adaptive
    if ! packed 40 check_forms "$form" "${gpu_operators[@]}" --yoke-set nccl.min_bytes=1 \
      --yoke-set nccl.timeout_seconds=25 --yoke-set "balance.policy=$policy" \
      --yoke-report "$report"; then
      tally "NCCL, $form"
      continue
    fi
    bytes=$(awk '$1 == "\"nccl\":" { sum += $2 } END { printf "%.0f", sum }' "$report")
    reason=$(grep -m 1 'NCCL is not used' "$scratch/err")
    if [[ -z $reason ]] && ((bytes > 0)); then
      row ok "NCCL, $form" "$bytes bytes, and the host's result"
    elif [[ -z $(path_of_library nccl) ]]; then
      row skip NCCL "this machine has no NCCL"
      return
    else
      row MISS "NCCL, $form" "right, but through the host: ${reason:-nothing moved}"
    fi
  done
}

# The first thing that compute-sanitizer has to say, after its banner.
sanitizer_message() {
  awk '/^========= ./ && !/COMPUTE-SANITIZER|ERROR SUMMARY: 0/ { print substr($0, 11); exit }' \
    "$scratch/out" "$scratch/err"
}

# sanitized LIMIT TOOL PROGRAM ARGUMENT...
sanitized() {
  local message
  step "$1" "$sanitizer" --tool "$2" --error-exitcode 1 "${loader[@]}" "$bin/$3" "${@:4}" && return
  message=$(sanitizer_message)
  problem+=${message:+; $message}
  head -c 1000000 "$scratch/out" >"$logs/$3_$2.txt"
  return 1
}

part_sanitize() {
  local sanitizer tool words
  sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer)
  if [[ -z $sanitizer ]]; then
    row skip compute-sanitizer "it is neither on PATH nor in the CUDA toolkit's folder"
    return
  fi
  # An empty kernel in plain CUDA has no fault to find, so a failure is the sanitizer's own.
  if ! sanitized 60 memcheck limits_baseline; then
    row skip compute-sanitizer "it refuses $card: $problem"
    return
  fi
  sanitized $(((deadline - SECONDS) / 3)) memcheck check_forms ${forms[@]+"${forms[@]}"} \
    "${gpu_operators[@]}"
  tally "job forms under memcheck"
  read -ra words <<<"$sanitized_convnet"
  if sanitized $(((deadline - SECONDS) / 3)) memcheck convnet_for_gpus "${words[@]}" \
    "${gpu_only[@]}" --yoke-set devices.memory=2MiB --yoke-set tiles.rows=2; then
    row ok "convnet under memcheck" "no error"
  else
    failed_with cuDNN "convnet under memcheck"
  fi
  # The slowest tool comes last, and gets all the time that is left.
  for tool in synccheck:2 racecheck:1; do
    sanitized $(((deadline - SECONDS) / ${tool#*:})) "${tool%:*}" check_forms \
      ${forms[@]+"${forms[@]}"} "${gpu_operators[@]}"
    tally "job forms under ${tool%:*}"
  done
}
