"""The only code that opens the store."""
