"""Draws pictures of features, with matplotlib."""
