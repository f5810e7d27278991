"""The planners' cost model. Its unit is one multiply-add in a well-fed XNNPACK matrix product."""

#: Matrix kernels fill whole vectors of outputs.
LANES = 16
#: Copying, transposing or scaling one element.
PASS = 6.0
#: Starting an op, shared among the frames of a short clip.
OP = 150.0
#: Storing one weight, which costs file size and cache.
WEIGHT = 0.25


def matmul_cost(inputs: int, outputs: int) -> float:
    """For one row."""
    return (inputs + 2) * -(-outputs // LANES) * LANES
