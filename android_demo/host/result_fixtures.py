"""Models with named results, with channels that are kept apart, and with a longest clip. Python gives their values."""

import json
from pathlib import Path

import numpy as np

from tflite_mel import Extractor, Spec
from tflite_mel.converters import convert

LENGTHS = (9001, 700)
BANDS = [
    {"frames": {"length": 128, "hop": 64, "padding": "center"}},
    {"fourier": {"n_fft": 128}},
    {"mel": {"bands": 6}},
]
RESULTS = Spec(
    sample_rate=16000,
    stages=[
        {"keep": {"label": "audio"}},
        {"resample": {"up": 3, "down": 7, "method": "sinc"}},
        *BANDS,
        {"keep": {"label": "slower"}},
        {"recall": {"label": "audio"}},
        *BANDS,
        {"keep": {"label": "mel"}},
        {"limit": {"most": 40}},
        {"output": {"bands_first": True, "flatten": True}},
        {"keep": {"label": "start"}},
        {"recall": {"label": "mel"}},
        "count",
        {"output": {"flatten": True}},
        {"keep": {"label": "count"}},
    ],
    results=[
        {"at": ["mel"], "label": "mel"},
        {"at": ["rate"], "value": 16000},
        {"at": ["start"], "label": "start"},
        {"at": ["frames"], "label": "count", "index": 0, "type": "int64"},
        {"at": ["slower"], "label": "slower"},
    ],
)
TWO_CHANNELS = Spec(
    sample_rate=16000,
    channels=2,
    stages=[{"branches": {"paths": [[{"recall": {"label": f"channel_{n}"}}, *BANDS] for n in (1, 0)]}}],
)
#: It counts its samples in float32, so it takes 2**24 of them.
COUNTING = Spec(sample_rate=16000, stages=["running_sum", {"frames": {"length": 1, "hop": 4096}}])


def in_stereo(pcm: np.ndarray) -> np.ndarray:
    """Returns samples as they come when the audio is taken for two interleaved channels."""
    return pcm[: 2 * LENGTHS[0]].reshape(-1, 2)


def write_result_cases(folder: Path, pcm: np.ndarray) -> None:
    folder.mkdir(parents=True)
    (model := convert(RESULTS)).save(folder / "results.tflite")
    expected = {}
    for samples in LENGTHS:
        arrays = {name: np.asarray(x) for name, x in Extractor(model)(pcm[:samples]).items() if name != "rate"}
        expected[samples] = {name: {"shape": x.shape, "values": x.ravel().tolist()} for name, x in arrays.items()}
    (folder / "results.json").write_text(json.dumps(expected))
    (whole := convert(TWO_CHANNELS)).save(folder / "channels.tflite")
    convert(TWO_CHANNELS, stream=128).save(folder / "channels-stream.tflite")
    Extractor(whole)(in_stereo(pcm)).astype("<f4").tofile(folder / "channels.values")
    convert(COUNTING).save(folder / "counting.tflite")
