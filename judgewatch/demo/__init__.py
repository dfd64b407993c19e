"""A simulated year through the real pipeline."""
