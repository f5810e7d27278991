"""The float form for a GPU, which may compute it in float16 or in float32.

float16 spans 120 dB of power, and sound spans more. So strengths are kept with a logarithm for each frame, in
`wide.py`, until the Spec takes a logarithm of its own.
"""
