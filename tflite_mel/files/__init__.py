"""Reading and writing files other than audio and models."""
