"""Other tools that hold verdicts and labels. Each has a file that reads its records."""
