"""Pure functions that give windows, filterbanks and other coefficients, in float64."""
