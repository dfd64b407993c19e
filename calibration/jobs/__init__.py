"""Locks, failures and transactions: what every piece of work runs inside."""
