"""`evaluate`: how often a model is right about labelled clips."""
