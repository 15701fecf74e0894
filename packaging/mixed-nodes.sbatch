#!/usr/bin/env bash
# Runs a yoke program on three kinds of node at once, as one heterogeneous Slurm job.
# Usage: sbatch mixed-nodes.sbatch PROGRAM [ARG...]
#
# Put in your cluster's partitions and GPUs, and add or remove groups. Each node gets one rank,
# which uses all of its GPUs and cores. Rank 0, with the driver, is on the first group's first node.

#SBATCH --job-name=yoke
#SBATCH --partition=new-gpus --nodes=1 --gres=gpu:4
#SBATCH --ntasks-per-node=1 --exclusive --mem=0 --time=01:00:00
# Two minutes before the time limit, yoke saves a checkpoint and ends.
#SBATCH --signal=USR2@120

#SBATCH hetjob
#SBATCH --partition=old-gpus --nodes=2 --gres=gpu:2
#SBATCH --ntasks-per-node=1 --exclusive --mem=0 --time=01:00:00

#SBATCH hetjob
#SBATCH --partition=cpus --nodes=4
#SBATCH --ntasks-per-node=1 --exclusive --mem=0 --time=01:00:00

set -euo pipefail

fail() {
  echo "mixed-nodes.sbatch: $1" >&2
  exit 2
}

(($# > 0)) || fail "usage: sbatch mixed-nodes.sbatch PROGRAM [ARG...]"
[[ -n ${SLURM_JOB_ID:-} ]] || fail "this is not a Slurm job; submit it with sbatch"
for word; do
  [[ $word != : ]] || fail "srun would take the argument ':' for the start of another program"
done

# The same command line has the same folder, so that submitting it again resumes.
command_id=$(printf '%s\0' "$@" | sha256sum | cut -c 1-12)
yoke_options=(
  --yoke-report "report-$SLURM_JOB_ID.json"
  --yoke-set "checkpoint.dir=checkpoint-$command_id"
  # A run that finds no GPU fails at once, and does not crawl along on CPUs.
  --yoke-set devices.min_gpus=1
)

# With Slurm's default, a rank can leave MPI_Init while another is not ready for it, and crash it.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

# Without --het-group, srun would start only the first group. Together they are one MPI_COMM_WORLD.
# Before Slurm 24.05.4, --kill-on-bad-exit can make such a step hang, whatever the site's default.
srun_options=(--mpi=pmix --cpu-bind=none --input=0 --kill-on-bad-exit=0)
if ((${SLURM_HET_SIZE:-1} > 1)); then
  srun_options+=("--het-group=0-$((SLURM_HET_SIZE - 1))")
fi

# srun can also hang when all its tasks have ended. So the job ends with rank 0, which runs on this
# node and leaves its process id and then its exit code in a folder.
export YOKE_JOB_ENDS_WITH_RANK_0=1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# shellcheck disable=SC2016 # Each task's own shell expands this.
task='trap : INT TERM USR1 USR2
note() { [ "$SLURM_PROCID" != 0 ] || echo "$2" >"$folder/$1"; }
folder=$1
shift
note process $$
"$@"
code=$?
note code $code
exit $code'

# At a requeue the ranks get SIGTERM too, and this waits while they save a checkpoint.
trap : TERM
# yoke's options come first, so that those among the arguments win.
srun "${srun_options[@]}" /bin/sh -c "$task" yoke "$folder" "$1" "${yoke_options[@]}" "${@:2}" <&0 &
srun=$!

is_alive() { kill -0 "$1" 2>/dev/null; }
has_rank_0_ended() { [[ -s $folder/process ]] && ! is_alive "$(<"$folder/process")"; }
has_step_ended() {
  local steps
  steps=$(squeue --noheader --steps --jobs="$SLURM_JOB_ID" --format=%i) && [[ $steps != *.[0-9]* ]]
}
# Fails if srun is still there after $1 seconds.
await_srun() {
  for ((tenths = 10 * $1; tenths > 0; --tenths)); do
    is_alive "$srun" || return 0
    sleep 0.1 || true
  done
  return 1
}

until await_srun 1 || has_rank_0_ended; do :; done
if [[ ! -s $folder/process ]]; then
  wait "$srun"
  exit
fi
code=$(cat "$folder/code" 2>/dev/null) || code=$((128 + 9))
# The step lasts until srun has all the output, or while a worker is frozen.
for ((seconds = code == 0 ? 60 : 0; seconds > 0; --seconds)); do
  if await_srun 1 || has_step_ended; then break; fi
done
# After a failure, the other ranks may be waiting for rank 0. srun kills them on SIGTERM.
if ! await_srun 2; then
  kill "$srun" 2>/dev/null || true
  await_srun 2 || kill -KILL "$srun" 2>/dev/null || true
fi
exit "$code"
