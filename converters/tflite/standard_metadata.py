"""TFLite's standard metadata, which MediaPipe reads: audio properties, and labels in a zip after the model.

Tables are written by their slots in metadata_schema.fbs, since no small package has its classes.
"""

import io
import struct
import zipfile
import zlib
from collections.abc import Sequence

import flatbuffers

from tflite_mel.errors import MelError
from tflite_mel.files.labels import MAX_LABEL_BYTES, parse_labels
from tflite_mel.ir.input_format import InputFormat
from tflite_mel.runtime import flatbuffer

ENTRY = "TFLITE_METADATA"
_FEATURE_PROPERTIES, _AUDIO_PROPERTIES, _AXIS_LABELS = 1, 4, 2

#: For each output, its labels or none.
Labels = list[list[str]]
_Fields = dict[int, "str | bytes | int | _Fields | list[_Fields]"]


def describe(audio: InputFormat, input_names: Sequence[str], output_names: Sequence[str], labels: Labels) -> bytes:
    """Returns the bytes of TFLite's standard metadata for an audio classifier. Its scores are the first outputs."""
    waveform: _Fields = {0: "waveform", 3: {0: bytes([_AUDIO_PROPERTIES]), 1: {0: audio.rate, 1: audio.channels}}}
    outputs: list[_Fields] = []
    for index, name in enumerate(output_names[: len(labels)]):
        outputs.append({0: name, 3: {0: bytes([_FEATURE_PROPERTIES]), 1: {}}})
        if labels[index]:
            outputs[-1][6] = [{0: _file_name(index), 2: bytes([_AXIS_LABELS])}]
    inputs = [waveform]
    inputs += [{0: name} for name in input_names[1:]]
    outputs += [{0: name} for name in output_names[len(labels) :]]
    builder = flatbuffers.Builder()
    builder.Finish(_table(builder, {0: "Audio classifier", 3: [{2: inputs, 3: outputs}], 7: "1.3.0"}), b"M001")
    return bytes(builder.Output())


def _table(builder: flatbuffers.Builder, fields: _Fields) -> int:
    """Writes a table and returns its offset. An int is written as a uint32, and bytes as one uint8."""
    offsets = {}
    for slot, value in fields.items():
        if isinstance(value, str):
            offsets[slot] = builder.CreateString(value)
        elif isinstance(value, dict):
            offsets[slot] = _table(builder, value)
        elif isinstance(value, list):
            items = [_table(builder, item) for item in value]
            builder.StartVector(4, len(items), 4)
            for item in reversed(items):
                builder.PrependUOffsetTRelative(item)
            offsets[slot] = builder.EndVector()
    builder.StartObject(max(fields, default=-1) + 1)
    for slot, value in fields.items():
        if isinstance(value, bytes):
            builder.PrependUint8Slot(slot, value[0], 0)
        elif isinstance(value, int):
            builder.PrependUint32Slot(slot, value, 0)
        else:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
    return builder.EndObject()


def with_label_files(content: bytes, labels: Labels) -> bytes:
    """Returns the model's bytes, followed by a zip of its labels if it has any."""
    if not any(labels):
        return content
    with zipfile.ZipFile(file := io.BytesIO(content), "a") as archive:
        for index, names in enumerate(labels):
            if names:
                # A ZipInfo has a fixed date, so the bytes are the same on every run.
                archive.writestr(zipfile.ZipInfo(_file_name(index)), "\n".join(names) + "\n")
    return file.getvalue()


def _file_name(output: int) -> str:
    return f"labels_{output}.txt" if output else "labels.txt"


def labels_in(content: bytes, outputs: int) -> Labels:
    """Returns the labels that a classifier's own metadata gives for each of its outputs."""
    found: Labels = [[] for _ in range(outputs)]
    try:
        if span := flatbuffer.metadata_span(content, ENTRY):
            for index, tensor in enumerate(flatbuffer.root(content[span]).item(3, 0).items(3)):
                for file in [file for file in tensor.items(6) if file.scalar(2, "b") == _AXIS_LABELS][:1]:
                    with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(file.text(0)) as text:
                        found[index] = parse_labels(text.read(MAX_LABEL_BYTES), "The classifier's label file")
    except (struct.error, ValueError, LookupError, zipfile.BadZipFile, zlib.error):
        raise MelError("The classifier's labels are damaged. Give them with --labels.") from None
    return found


def sample_rate_in(entry: bytes) -> int | None:
    """Returns the sample rate of the first input that has audio properties in the metadata `entry`."""
    contents = (tensor.table(3) for graph in flatbuffer.root(entry).items(3)[:1] for tensor in graph.items(2))
    audio = (content.table(1) for content in contents if content and content.scalar(0, "B") == _AUDIO_PROPERTIES)
    return next((properties.scalar(0, "I") for properties in audio if properties), None)
