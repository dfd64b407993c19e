"""Starter sets, rubrics and the offline judge."""
