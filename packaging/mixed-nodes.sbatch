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

# Without --het-group, srun would start only the first group. Together they are one MPI_COMM_WORLD.
srun_options=(--mpi=pmix --cpu-bind=none --kill-on-bad-exit)
if ((${SLURM_HET_SIZE:-1} > 1)); then
  srun_options+=("--het-group=0-$((SLURM_HET_SIZE - 1))")
fi

# yoke's options come first, so that those among the arguments win.
exec srun "${srun_options[@]}" "$1" "${yoke_options[@]}" "${@:2}"
