"""Asking a judge: prompts, providers, the verdict reader and the runner."""
