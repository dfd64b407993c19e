"""Blind review: batches, the labelling page, workbooks and returned labels."""
