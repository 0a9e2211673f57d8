"""Benchmarks of zicl beside its peers; run `python -m benchmarks --help`."""
