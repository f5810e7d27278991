"""Models as C sources."""
