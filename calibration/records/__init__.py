"""The frozen types that the layers pass."""
