"""Benchmarks: `python -m experiments.benchmarks --help`. docs/benchmarks.md has the protocol."""
