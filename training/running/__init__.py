"""Training runs: `plan.py` checks a request, and `run.py` carries it out with `trainer.py`."""
