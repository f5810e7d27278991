"""Draws pictures of features and events, with matplotlib."""
