#!/bin/bash
#SBATCH --job-name=bellman
#SBATCH --array=0-7
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=01:00:00
#SBATCH --requeue

# Each task solves its own part and writes savings.TASK-of-8.h5. With --resume, one that was preempted or ran out of
# time keeps what it had finished. On nodes without a GPU, remove the --gres line.
bellman sweep savings.json --vary beta=0.9:0.95:16 --vary gamma=1:5:5 \
    --shard "$SLURM_ARRAY_TASK_ID/8" --resume
status=$?
# With 3 some runs failed, but the shard is whole and may be merged.
exit $((status == 3 ? 0 : status))
