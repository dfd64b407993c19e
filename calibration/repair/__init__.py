"""Finding fixes for a judge, and proving them."""
