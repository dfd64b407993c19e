"""The ways to reach a judge: a model's API, a Python function, or a panel of other judges."""
