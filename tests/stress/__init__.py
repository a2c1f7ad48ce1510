"""Stress tests. Each has a quick size, and a long one for `pytest tests/stress --long`."""
