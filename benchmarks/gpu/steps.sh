#!/usr/bin/env bash
# For `run`: starting the packed programs under time limits, the table, and the archive of logs.
# shellcheck disable=SC2034,SC2154  # It shares the variables of `run`.

passes=0 failures=0 skips=0 child='' logs='' inputs=''

# Makes $scratch, which goes at exit, and unpacks the programs into its $bin.
unpack() {
  scratch=$(mktemp -d -t yoke-bundle.XXXXXX) || die "cannot make a temporary folder; set TMPDIR"
  trap clean_up EXIT
  tar -xzf - -C "$scratch" <"$bundle/libraries.tar.gz" || die "cannot unpack into $scratch"
  bin=$scratch/bin
  # The packed loader finds the driver through the machine's ld.so.cache. Containers often mount it
  # without updating that, so its usual folders are named too.
  local folders="\$ORIGIN/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  folders+=:/usr/local/nvidia/lib64:/usr/lib/wsl/lib
  loader=("$scratch/lib/ld-linux-x86-64.so.2" --library-path "$folders")
  "${loader[@]}" "$scratch/lib/xz" -dc <"$bundle/programs.tar.xz" | tar -xf - -C "$scratch" ||
    die "cannot unpack into $scratch"
  # The machine's hwloc plugins were not built for the packed library.
  export HWLOC_PLUGINS_PATH=
}

# pip keeps cuBLAS, cuDNN and NCCL off the loader's path, and so do some installs of the toolkit.
find_nvidia_libraries() {
  local folder
  while read -r folder; do
    loader[2]+=":$folder"
  done < <(timeout 10 python3 -c '
import glob, sys
for site in filter(None, sys.path):
    for folder in sorted(glob.glob(glob.escape(site) + "/nvidia/*/lib")):
        print(folder)' 2>/dev/null)
  loader[2]+=":${CUDA_HOME:-/usr/local/cuda}/lib64"
}

# path_of_library NAME: prints where the loader finds a version of libNAME, if anywhere.
path_of_library() {
  local folders folder file
  IFS=: read -ra folders <<<"${loader[2]}"
  for folder in "${folders[@]}"; do
    for file in "$folder/lib$1".so.*; do
      [[ -e $file ]] && echo "$file" && return
    done
  done
  /sbin/ldconfig -p 2>/dev/null | awk -v name="lib$1.so." 'index($1, name) == 1 { print $NF; exit }'
}

start_logs() {
  local folder=${OUT:-$(mktemp -d -t yoke-logs.XXXXXX)}
  if ! mkdir -p -- "$folder" || [[ ! -w $folder ]]; then die "cannot write logs in '$folder'"; fi
  logs=$scratch/yoke-logs-$(date -u +%Y%m%d-%H%M%S)-$$
  archive=$folder/${logs##*/}.tar.gz
  mkdir -- "$logs"
  : >"$logs/figures.tsv"
  trap 'exit 130' INT
  trap 'row FAIL "the run" "stopped before the end"; judge_targets; exit 1' TERM HUP
}

clean_up() {
  local code=$?
  trap '' INT TERM HUP
  [[ -z $child ]] || { kill "$child" && wait "$child"; } 2>/dev/null
  if [[ -n $logs ]]; then
    [[ -z $child ]] || log_step "stopped"
    if tar -czf - -C "$scratch" -- "${logs##*/}" >"$archive"; then
      echo "Logs and reports: $archive"
    else
      code=1
    fi
  fi
  rm -rf -- "$scratch" ${inputs:+"$inputs"}
  exit "$code"
}

say() { printf '%s\n' "$1" | tee -a "$logs/table.txt"; }

# row VERDICT WHAT DETAIL. A row with an empty VERDICT only informs.
row() {
  case $1 in
    ok) ((++passes)) ;;
    skip) ((++skips)) ;;
    ?*) ((++failures)) ;;
  esac
  say "$(printf '%-5s %-34s %s' "$@")"
}

# value_of NAME FILE: what follows NAME and a tab in FILE.
value_of() { awk -F '\t' -v name="$1" '$1 == name { print $2 }' "$2"; }

# log_step ENDING
log_step() {
  {
    cut -c 1-200 "$scratch/out" | head -n 200
    cat "$scratch/err"
    echo "== $1, at $SECONDS s"
  } >>"$logs/steps.log"
}

# step LIMIT COMMAND...: runs it for at most LIMIT seconds, and not past $deadline, with its output
# in $scratch/out and $scratch/err. Sets status and, after a failure, problem.
step() {
  local limit=$(($1 < deadline - SECONDS ? $1 : deadline - SECONDS)) start=$SECONDS command
  shift
  : >"$scratch/out"
  : >"$scratch/err"
  if ((limit < 1)); then
    status=124 problem="not run: out of time"
    return 1
  fi
  command=$*
  echo "== ${command/"${loader[*]} $bin/"/}" >>"$logs/steps.log"
  # In the background, so that a signal is handled at once.
  timeout --kill-after=2 "$limit" "$@" </dev/null >"$scratch/out" 2>"$scratch/err" &
  child=$!
  wait "$child" 2>/dev/null
  status=$? child=
  log_step "exit $status"
  problem=$(tail -n 1 "$scratch/err")
  problem="exit $status${problem:+: $problem}"
  ((status == 0 || SECONDS - start < limit)) || problem="timed out after $limit s"
  ((status == 0))
}

# packed LIMIT PROGRAM ARGUMENT...
packed() { step "$1" "${loader[@]}" "$bin/$2" "${@:3}"; }

describe_machine() {
  local name path
  for name in cuBLAS cuDNN NCCL; do
    path=$(path_of_library "${name,,}")
    row "" "$name" "${path:-not found}"
  done
  {
    uname -a
    grep -m 1 'model name' /proc/cpuinfo
    grep '^Mem' /proc/meminfo
  } >"$logs/machine.txt" 2>&1
  step 10 nvidia-smi -q && cat "$scratch/out" >>"$logs/machine.txt"
  if packed 30 yoke devices "${with_gpu[@]}"; then
    cp -- "$scratch/out" "$logs/devices.txt"
  else
    row FAIL "yoke devices" "$problem"
  fi
}
