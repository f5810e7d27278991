"""The folder that `export-c` writes: its README, and with --project a build system's files and an example."""
