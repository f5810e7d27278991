"""The ONNX back end: a front end as a graph of common ops, and `join` for an ONNX classifier."""
