"""The passes. Each takes a graph, and gives a graph of the same features that suits a back end better.

They run in this order: `audio_input`, `fold`, `weak_bass`, `stream` and `decompose`.
"""

from tflite_mel.passes.audio_input import with_input
from tflite_mel.passes.decompose import BackEnd, decomposed
from tflite_mel.passes.fold import folded
from tflite_mel.passes.stream import streamed
from tflite_mel.passes.weak_bass import with_precise_bass

__all__ = ["BackEnd", "decomposed", "folded", "streamed", "with_input", "with_precise_bass"]
