"""Compares a model with features from other code, and says in words why they differ."""
