"""`join`: a front end and its classifiers as one model."""
