"""The microfrontend's integer ops in float32, with the very same results.

float32 holds every whole number up to 2 ** 24, times any power of two. So a wider product is split into parts that fit,
and FLOOR stands for a shift. Integer ops would be shorter to write, but XNNPACK takes none of them, and TFLite Micro
lacks the shifts. A comment that gives a bound says why a step cannot round.
"""
