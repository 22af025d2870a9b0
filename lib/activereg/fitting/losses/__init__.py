"""Logistic and absolute loss: the fits, and batches that see yes-or-no labels."""
