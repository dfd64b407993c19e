"""Seeded benchmarks. Every judge, reviewer and item in them is simulated, except in `validate`."""
