"""From a user's Python function to a Spec. docs/architecture.md has the map, and search.py is where it starts."""
