"""Reading tables, golden sets and traffic, and checking them."""
