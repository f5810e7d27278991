"""Finds the front end inside a model, and recovers its Spec."""
