"""Cutting and splicing models: `join`, and TFLite's standard metadata."""
