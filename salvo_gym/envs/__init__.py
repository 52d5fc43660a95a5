"""The Gymnasium, vector and PettingZoo faces of the engine."""
