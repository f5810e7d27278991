"""A function that ends in a fitted scikit-learn estimator, as a Spec and a network."""
