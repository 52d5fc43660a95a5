"""The rules, once, compiled and laid out for batches. `salvo_gym` exports the public names."""
