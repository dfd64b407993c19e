"""Where each judge stands, and the HTML report of it."""
