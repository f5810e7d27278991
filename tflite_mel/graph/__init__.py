"""The public home of the Keras layer."""
