"""How a Spec is written down: its list of stages, its dotted keys, and the migration from version 1."""
