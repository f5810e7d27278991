"""Models that hear only so much in one call, each with the clips that Python makes of recordings of several lengths."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.live.models import projection
from tflite_mel import Extractor
from tflite_mel.converters import convert, join
from tflite_mel.runtime.model import Model, with_checksum

from .parity_fixtures import MIRRORED, STEREO_44K, YAMNET, as_recorded, describe_features, describe_scores, staged

#: Without `clip_step`, their metadata does not tell where the next clip starts.
NEED_THEIR_STEP = ("fixed-tail", "cut-frames", "frame-range", "joined-cut-frames")


def clipped_models() -> Iterator[tuple[str, Model]]:
    cut_samples, cut_frames = MIRRORED.replace({"waveform.samples": 3200}), YAMNET.replace({"length": {"frames": 7}})
    yield "fixed", convert(YAMNET, samples=3000)
    yield "fixed-44k-stereo", convert(MIRRORED, samples=9000, **STEREO_44K)
    yield "fixed-tail", convert(YAMNET.replace({"patches": {"frames": 16, "hop": 12}}), samples=4400)
    yield "fixed-past-the-cut", convert(cut_samples, samples=6400)
    yield "cut-samples-48k", convert(cut_samples, input_rate=48000)
    yield "cut-frames", convert(cut_frames)
    yield "frame-range", convert(staged({"frame_range": {"start": 5, "stop": 20}}))
    yield "joined-fixed", join(convert(YAMNET, samples=1360), projection((1, 7, 64), 3))
    yield "joined-cut-frames", join(convert(cut_frames), projection((1, 7, 64), 3))


def without_clip_keys(model: Model) -> bytes:
    """The same file as it was written before the metadata had these keys."""
    content = with_checksum(model.content.replace(b'"clip_', b'"none_'))
    assert "clip_step" not in Model(content).metadata
    return content


def recording_lengths(model: Model) -> list[int]:
    """The longest first. Then both sides of the lengths at which a second and a third clip are needed."""
    step, reach = model.clips.step, model.clips.reach
    return [reach + 2 * step + step // 2, reach + step + 1, reach + step, reach + 1, max(reach, model.min_samples)]


def write_clip_cases(folder: Path, speech: np.ndarray) -> None:
    for name, model in clipped_models():
        (case := folder / name).mkdir(parents=True)
        extractor, pcm, lengths = Extractor(model), as_recorded(speech, model), recording_lengths(model)
        model.save(case / "model.tflite")
        (case / "older.tflite").write_bytes(without_clip_keys(model))
        pcm[: lengths[0]].tofile(case / "audio.s16le")
        clips = []
        for samples in lengths:
            (result := extractor.clips(pcm[:samples])).astype("<f4").tofile(case / f"{samples}.values")
            clips.append({"samples": samples, "shape": result.shape})
        facts = {"sample_rate": extractor.sample_rate, "channels": extractor.channels, "least": model.min_samples}
        facts |= {"step": model.clips.step, "needs_its_step": name in NEED_THEIR_STEP, "clips": clips}
        facts |= (describe_scores if model.labels else describe_features)(extractor, pcm[: model.clips.length])
        (case / "case.json").write_text(json.dumps(facts))
