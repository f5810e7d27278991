"""`verify` compares a model with a reference, and says why it differs."""
