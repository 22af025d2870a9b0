"""Gaussian process regression, on which the assisted fit, the flexible fit and the emulator stand."""
