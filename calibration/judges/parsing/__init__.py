"""Finds the verdicts in a reply."""
