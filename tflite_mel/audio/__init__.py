"""Reads audio files and arrays, as mono float32 at full scale 1."""
