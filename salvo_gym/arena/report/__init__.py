"""Benchmarks, and their tables and plots."""
