"""The command line, experiment files, example problems and benchmarks."""
