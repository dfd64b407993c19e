"""Asking a judge, and scoring what it says."""
