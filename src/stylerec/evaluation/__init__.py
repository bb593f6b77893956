"""Splits, metrics, intervals and verdicts: everything between a model's scores and a claim."""
