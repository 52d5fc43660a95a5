"""From counts and logs to figures with their uncertainty."""
