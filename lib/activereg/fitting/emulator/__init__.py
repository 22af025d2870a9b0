"""Predict a simulator, whose labels have little noise, and choose its next calls."""
