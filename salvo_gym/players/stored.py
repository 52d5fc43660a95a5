"""The names of a checkpoint's and a run's files, apart from the modules that load torch."""

WEIGHTS = "weights.safetensors"
DESCRIPTION = "agent.json"
RUN_CONFIG = "run.json"
RUN_LOG = "progress.csv"
RUN_STATE = "state.safetensors"
BEST = "best"
LATEST = "latest"
RUN_CHECKPOINTS = (BEST, LATEST)
SIGNS_OF_WEIGHTS = (DESCRIPTION, f"{BEST}/{DESCRIPTION}")
