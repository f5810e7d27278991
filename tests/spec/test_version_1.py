"""A Spec of version 1 becomes a list of stages as it is read. tests/compatibility/ has the stored ones."""

import pytest

from tflite_mel import MelError, Spec
from tflite_mel.stages.mel import Mel

LEAST = {"sample_rate": 16000, "frames": {"hop": 128}, "spectrum": {"n_fft": 512}}
SPECTRUM = [{"frames": {"length": 512, "hop": 128}}, "window", {"fourier": {"n_fft": 512}}]
MEL, LENGTH = {"mel": {"bands": 20}}, {"length": {"frames": 9}}
CONSTANT_Q = {"frames": {"hop": 128, "padding": "center"}, "spectrum": {"kind": "constant_q", "bands": 9, "fmin": 99}}


@pytest.mark.parametrize(
    ("slots", "stages"),
    [
        ({"version": 1, "waveform": {"gain": 1}, "mel": "None", "output": {}}, SPECTRUM),
        (
            {"frames": {"length": 400, "hop": 128, "framed_by": "n_fft"}},
            [{"frames": {"length": 400, "hop": 128, "span": 512}}, *SPECTRUM[1:]],
        ),
        ({"spectrum": {"kind": "raw"}}, [{"frames": {"length": 128, "hop": 128}}, "window"]),
        (CONSTANT_Q, [{"constant_q": {"hop": 128, "bands": 9, "fmin": 99}}]),
        ({"mel": Mel(bands=20), "compression": {"kind": "DB"}}, [*SPECTRUM, MEL, "db"]),
        ({**MEL, "compression": {"kind": "db", "before_mel": True}}, [*SPECTRUM, "db", MEL]),
        ({"energy": {}}, [*SPECTRUM, "energy"]),
        (
            {"energy": {}, "compression": {"kind": "db"}, "mfcc": {"coefficients": 5}},
            [*SPECTRUM, "db", {"mfcc": {"coefficients": 5}}, {"energy": {"replaces_first": True}}],
        ),
        ({**LENGTH, "normalization": {"kind": "per_clip"}}, [*SPECTRUM, "per_clip", LENGTH]),
        (
            {"length": {"frames": 9, "before_normalization": True}, "normalization": {"kind": "per_clip"}},
            [*SPECTRUM, LENGTH, "per_clip"],
        ),
    ],
)
def test_slots_become_their_stages(slots, stages):
    assert Spec(**LEAST | slots).to_dict() == Spec(sample_rate=16000, stages=stages).to_dict()


@pytest.mark.parametrize(
    ("slots", "message"),
    [
        ({"hop": 1}, "Did you mean 'frames.hop'"),
        ({"frames": None}, "'frames' must hold keys and values"),
        ({"frames": {"hop": 1, "length": 600, "framed_by": "n_fft"}}, "longer than fourier.n_fft"),
        ({"spectrum": {"n_fft": "many"}}, "n_fft' is 'many'"),
        ({"spectrum": {"kind": "raw", "n_fft": 512}}, "Unknown key 'spectrum.n_fft'"),
        ({"compression": {"kind": "ln"}}, "'log', 'db' or 'pcen'"),
        ({"compression": {"offset": 1}}, "'compression.kind' is missing"),
        ({"compression": {"kind": "log", "ofset": 1}}, "Did you mean 'offset'"),
        ({"mfcc": {"coefficients": 5}}, "Add a 'compression'"),
        ({**CONSTANT_Q, "window": {"kind": "hamming"}}, "its own frames"),
        ({**CONSTANT_Q, "frames": {"hop": 128}}, "its own frames"),
    ],
)
def test_bad_slots_get_a_clear_error(slots, message):
    with pytest.raises(MelError, match=message):
        Spec(**LEAST | slots)
