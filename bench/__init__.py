"""Benchmarks: `make bench ARGS="--help"`."""
