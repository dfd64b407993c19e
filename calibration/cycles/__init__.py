"""The steps of each cycle, shared by the command line and the Prefect flows."""
