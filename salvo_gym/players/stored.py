"""The names of a checkpoint's and a run's files, apart from the modules that load torch."""

WEIGHTS, DESCRIPTION = "weights.safetensors", "agent.json"
RUN_CONFIG, RUN_LOG, RUN_STATE = "run.json", "progress.csv", "state.safetensors"
BEST, LATEST = RUN_CHECKPOINTS = "best", "latest"
SIGNS_OF_WEIGHTS = (DESCRIPTION, f"{BEST}/{DESCRIPTION}")
