"""What our .tflite files say about themselves: the names of their tensors, their Spec and their checksum."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.ir.clips import clips_of
from tflite_mel.ir.timing import StreamLayout
from tflite_mel.runtime.model import CHECKSUM_ENTRY, METADATA_ENTRY, Model, Options, with_checksum
from tflite_mel.spec import Spec

from . import serializer

INPUT_NAMES = ("waveform", "state")
OUTPUT_NAMES = ("features", "next_state")
_FORMAT_2_AXES = ("bands_first", "channel_axis")
_FORMAT_3_TIMING_KEYS = ("samples_multiple", "samples_least")
_FORMAT_4_OPTIONS = ("input_rate", "channels")
_FORMAT_4_STREAM_KEYS = ("resampler_index", "warm_up_calls")
_FORMAT_1_STREAM_KEYS = ("history", "warm_up_frames", "preemphasis", "delay")


def package(model: schema.ModelT, spec: Spec, options: Options, stream: StreamLayout | None) -> Model:
    """Names the graph's inputs and outputs, and adds its metadata."""
    graph = model.subgraphs[0]
    for names, indices in ((INPUT_NAMES, graph.inputs), (OUTPUT_NAMES, graph.outputs)):
        for name, index in zip(names, indices, strict=False):
            graph.tensors[index].name = name
    serializer.set_signature(model, INPUT_NAMES, OUTPUT_NAMES)
    add_own_metadata(model, describe(spec, options, stream))
    return Model(with_checksum(serializer.serialize(model)))


def describe(spec: Spec, options: Options, stream: StreamLayout | None) -> dict[str, Any]:
    """In format 1 wherever a reader of that format would run the model rightly. docs/model-file.md has the keys."""
    graph = spec.graph
    is_score_stream = bool(stream and stream.warm_up_calls is not None)
    audio = options.input_format(spec.sample_rate)
    is_format_4 = is_score_stream or not audio.is_plain
    clips = None if options.stream else clips_of(graph, options.samples, audio)
    chosen = {key: value for key, value in asdict(options).items() if key != "clipped_codes" or value is not None}
    metadata: dict[str, Any] = {
        "format": 1,
        "spec": spec.to_dict(),
        "options": {key: value for key, value in chosen.items() if key not in _FORMAT_4_OPTIONS},
        "timing": {key: value for key, value in asdict(graph.timing).items() if key not in _FORMAT_3_TIMING_KEYS},
        "stream": stream and {key: value for key, value in asdict(stream).items() if key in _FORMAT_1_STREAM_KEYS},
        "clip_step": clips and clips.step,
        "clip_reach": clips and clips.reach,
    }
    is_new_stream = stream and (
        graph.has_patches or not stream.history or stream.extrapolates or stream.overrun_index is not None
    )
    # An older reader would count such steps wrongly, or misplace their values.
    is_format_3 = bool(graph.output.node.grid.roundings or graph.timing.rounding) or not graph.layout.is_plain
    is_format_3 |= is_format_4
    if spec.version > 1 or is_new_stream or is_format_3:
        layout = {key: value for key, value in asdict(graph.layout).items() if is_format_3 or key in _FORMAT_2_AXES}
        layout |= {"frame_hop": graph.frame_hop, "has_fixed_steps": bool(graph.output.node.grid.fixed)}
        metadata |= {"format": 2, "layout": layout}
        metadata["stream"] = stream and {k: v for k, v in asdict(stream).items() if k not in _FORMAT_4_STREAM_KEYS}
    if is_format_3:
        metadata |= {"format": 3, "timing": asdict(graph.timing)}
    if is_format_4:
        metadata |= {"format": 4, "options": chosen, "stream": stream and asdict(stream)}
    return metadata


def add_own_metadata(model: schema.ModelT, metadata: dict[str, Any]) -> None:
    """Adds our entry, and room for the checksum, which `with_checksum` fills in once the bytes are final."""
    serializer.add_metadata(model, METADATA_ENTRY, json.dumps(metadata, separators=(",", ":")).encode())
    # The placeholder must differ from every constant, or the two would share a buffer.
    taken = {serializer.buffer_bytes(model, index) for index in range(len(model.buffers))}
    placeholder = next(data for n in range(len(taken) + 1) if (data := np.uint32(n).tobytes()) not in taken)
    serializer.add_metadata(model, CHECKSUM_ENTRY, placeholder)
