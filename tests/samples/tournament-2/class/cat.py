"""Nothing was handed in."""
