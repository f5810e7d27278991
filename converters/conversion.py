"""From a Spec to a verified model."""

from tflite_mel import presets
from tflite_mel.spec import geometry
from . import options as checks, float_model, packing
from .verification import verify


def convert(
    spec,
    *,
    samples=None,
    seconds=None,
    stream=None,
    batch=1,
    precision="float32",
    input_type=None,
    output_type=None,
    target="cpu",
    tolerance=None,
):
    spec = presets.resolve(spec)
    o = checks.resolve(
        spec,
        samples=samples,
        seconds=seconds,
        stream=stream,
        batch=batch,
        precision=precision,
        input_type=input_type,
        output_type=output_type,
        target=target,
        tolerance=tolerance,
    )
    layout = geometry.stream_layout(spec) if stream else None
    return packing.package(float_model.build(spec, o, layout), spec, o, layout)
