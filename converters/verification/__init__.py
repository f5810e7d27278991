"""`verify`: holds a model to a reference, and says why it differs."""
