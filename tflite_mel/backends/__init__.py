"""The IR and the reference in training frameworks. Importing a module here loads its framework."""
