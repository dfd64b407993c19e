"""Migrations, views and queries."""
