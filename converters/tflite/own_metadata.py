"""What our .tflite files say about themselves: the names of their tensors, their Spec and their checksum."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_mel.ir.clips import clips_of
from tflite_mel.ir.timing import StreamLayout
from tflite_mel.runtime.model import CHECKSUM_ENTRY, FORMAT_VERSION, METADATA_ENTRY, Model, Options, with_checksum
from tflite_mel.spec import Spec

from . import serializer

INPUT_NAMES = ("waveform", "state")
OUTPUT_NAMES = ("features", "next_state")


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
    """Returns a model's metadata, whose keys docs/model-file.md describes."""
    graph = spec.graph
    clips = None if options.stream else clips_of(graph, options.samples, options.input_format(spec.sample_rate))
    steps = {"frame_hop": graph.frame_hop, "has_fixed_steps": bool(graph.output.node.grid.fixed)}
    return {
        "format": FORMAT_VERSION,
        "spec": spec.to_dict(),
        "options": asdict(options),
        "timing": asdict(graph.timing),
        "layout": asdict(graph.layout) | steps,
        "stream": stream and asdict(stream),
        "clip_step": clips and clips.step,
        "clip_reach": clips and clips.reach,
    }


def add_own_metadata(model: schema.ModelT, metadata: dict[str, Any]) -> None:
    """Adds our entry, and room for the checksum, which `with_checksum` fills in once the bytes are final."""
    serializer.add_metadata(model, METADATA_ENTRY, json.dumps(metadata, separators=(",", ":")).encode())
    # The placeholder must differ from every constant, or the two would share a buffer.
    taken = {serializer.buffer_bytes(model, index) for index in range(len(model.buffers))}
    placeholder = next(data for n in range(len(taken) + 1) if (data := np.uint32(n).tobytes()) not in taken)
    serializer.add_metadata(model, CHECKSUM_ENTRY, placeholder)
