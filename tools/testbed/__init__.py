"""Throw-away database servers for tests and benchmarks, with the standard library only."""
