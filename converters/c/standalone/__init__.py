"""The IR as C that needs no runtime. docs/standalone-c.md explains the method."""
