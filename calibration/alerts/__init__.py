"""Rules, diagnosis and advice. All of it is pure."""
