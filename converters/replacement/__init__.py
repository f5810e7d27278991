"""`replace`: our front end in the place of the one inside a model."""
