"""The compiled players: SalvoAI, `random` and `hunt-target`."""
