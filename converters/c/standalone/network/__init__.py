"""A joined model's networks and detector as C. docs/architecture.md gives the order in which to read it."""
