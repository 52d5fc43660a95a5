"""Running any function in other processes, on this machine or on a cluster."""

from salvo_gym.arena.workers.pool import run_tasks as run_tasks
