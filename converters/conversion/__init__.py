"""`convert`: from a Spec to a checked model."""
