"""Benchmarks and comparisons as tables, plots and files."""
