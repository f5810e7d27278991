"""A whole trained model, with its front end inside, as one joined model."""
