"""Reads the list of slow tests."""

from pathlib import Path


def slow_tests():
    """Maps each test in slow.txt to its number."""
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    return {name: int(number) for number, name in (line.split() for line in lines if not line.startswith("#"))}
