"""Representative datasets, and the ranges of quantized tensors."""
