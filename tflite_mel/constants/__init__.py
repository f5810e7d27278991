"""The numbers that a graph holds, all built in float64 with NumPy."""
