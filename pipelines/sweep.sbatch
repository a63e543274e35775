#!/usr/bin/env bash
# A sweep on a Ray cluster that lasts as long as a Slurm job. In the repository's root, with the environment active:
#   KINETUNE_HOME=/shared/kinetune sbatch pipelines/sweep.sbatch --data /shared/recordings
# Its arguments are those of `kinetune sweep`. Submitted again, or requeued, it goes on where it was.
#SBATCH --job-name=kinetune
#SBATCH --nodes=3
#SBATCH --exclusive
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --time=04:00:00
#SBATCH --requeue
set -euo pipefail

: "${KINETUNE_HOME:?name a folder that every node mounts at the same path}"
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=${nodes[0]}

# Ray listens on every interface. The token keeps the cluster's other users out.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_ADDRESS=$head:6379
start=(ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --object-store-memory=536870912)

on() {
    srun --overlap --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$1" "${@:2}"
}

# Unless its home folder holds this file, Ray asks cloud metadata addresses who it runs on.
on "$head" bash -c 'HOME=$(mktemp -d) && echo {} >~/ray_bootstrap_config.yaml && exec "$@"' head \
    "${start[@]}" --head --port=6379 --include-dashboard=false &
on "$head" timeout 300 bash -c 'until ray health-check --address="$RAY_ADDRESS" 2>/dev/null; do sleep 1; done'
for node in "${nodes[@]:1}"; do
    on "$node" "${start[@]}" --address="$RAY_ADDRESS" &
done

# The sweep checks at its start what each node can see, and whether any has a GPU.
on "$head" timeout 300 python -c "
import ray, time
ray.init(logging_level='error')
while len(ray.nodes()) < ${#nodes[@]}:
    time.sleep(1)"

# Slurm ends Ray's processes when this returns.
on "$head" python pipelines/sweep.py --resume "$@"
