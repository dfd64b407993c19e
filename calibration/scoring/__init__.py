"""Turns verdicts and labels into results. All of it is pure."""
