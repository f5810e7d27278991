"""Seeded random Specs, with awkward sizes on purpose."""

import random

from tflite_mel import Spec


def log_mel(seed):
    pick = random.Random(seed)
    n_fft = pick.choice([64, 101, 128, 200, 255, 256, 320, 400, 441, 509, 512, 600, 1024])
    length = pick.choice([n_fft, n_fft, pick.randint(n_fft // 3, n_fft)])
    rate = pick.choice([8000, 11025, 16000, 22050, 44100])
    gain = pick.choice([1, 1, 32768])
    logarithm = pick.choice(
        [
            {"log": {"offset": pick.choice([1e-6, 1e-3]) * gain}},
            {"log": {"floor": 1e-7, "base": 10}},
            {"db": {"reference": 2.0}},
        ]
    )
    stages = dict(
        waveform={"gain": gain} if gain != 1 else None,
        frames={
            "length": length,
            "hop": pick.choice([length // 2, length // 4, pick.randint(length // 9, length + 30)]),
            "padding": pick.choice(["none", "center", "end", "midpoints", (pick.randrange(99), pick.randrange(99))]),
            "pad_mode": pick.choice(["zeros", "reflect", "symmetric", "edge"]),
            "span": pick.choice([None, n_fft]),
            "drop_last": pick.random() < 0.2,
            "remove_mean": pick.random() < 0.3,
            "preemphasis": pick.choice([0, 0, 0.97]),
        },
        window={"kind": pick.choice(["hann", "hamming", "povey", "blackman"]), "periodic": pick.random() < 0.5},
        fourier={"n_fft": n_fft, "power": pick.choice([1, 2])},
        mel={
            "bands": pick.randint(5, min(90, n_fft // 4)),
            "fmin": pick.choice([0, 20, 300]),
            "fmax": rate / 2 * pick.choice([1, 0.9, 0.5]),
            "scale": pick.choice(["slaney", "htk"]),
            "triangles": pick.choice(["hz", "mel"]),
            "norm": pick.choice(["area", "peak"]),
        },
        **logarithm,
    )
    return Spec(sample_rate=rate, stages=[{name: keys} for name, keys in stages.items() if keys])


def _with_some(spec, pick, choices, share):
    changes = {key: value for change in choices if pick.random() < share for key, value in change.items()}
    if "energy" in changes:
        changes["energy.replaces_first"] = "mfcc" in changes
    return spec.replace(changes)


_SIGNAL_PREEMPHASIS = {"waveform.preemphasis": 0.9, "frames.preemphasis": 0, "frames.remove_mean": False}
_FRAME_BY_FRAME = [
    {"mfcc": {"coefficients": 5, "lifter": 22}},
    {"standard": {"mean": -3, "std": 4}},
    {"output.bands_first": True},
    {"output.channel_axis": True},
]
_PATCHES = {"patches": {"frames": 6, "hop": 4}}
_WHOLE_CLIP = [
    {"waveform.normalize": "peak"},
    {"log": None, "pcen": None, "db": {"reference": "max", "top_db": 70}},
    {"length": {"frames": 30, "pad_value": -1.5}},
]


def streamable(seed):
    pick = random.Random(seed)
    initial = pick.choice([1.0, "first_frame"])
    pcen = {"log": None, "db": None, "pcen": {"smoothing": pick.choice([0.025, 0.3]), "initial": initial}}
    return _with_some(log_mel(seed), pick, [_SIGNAL_PREEMPHASIS, pcen, {"energy": {}}, *_FRAME_BY_FRAME], 0.35)


def splittable(seed):
    """With no stage that needs the whole clip."""
    pick = random.Random(-seed)
    deltas = {"deltas": {"method": pick.choice(["savgol", "repeated", "convolved"]), "width": 5}}
    start = {"waveform.preemphasis_start": "extrapolated"}
    return _with_some(streamable(seed), pick, [deltas, _PATCHES, start], 0.3)


def anything(seed):
    pick = random.Random(seed + 1000)
    per_clip = {"standard": None, "per_clip": {"per_band": pick.random() < 0.5, "ddof": 1, "epsilon": 0.01}}
    others = [per_clip, {"waveform.normalize": "standard"}, {"mel": None}, {"waveform.samples": 9000}]
    return _with_some(splittable(seed), pick, [*_WHOLE_CLIP, *others], 0.2)


# In int16x8, these miss the limits on a hard sound alone, most of them since their bands lie far above the hum.
DROWNED = (4, 6, 11, 20, 30, 35, 37)


def with_integer_form(seed):
    pick = random.Random(seed)
    return _with_some(log_mel(seed), pick, [_SIGNAL_PREEMPHASIS, *_FRAME_BY_FRAME, *_WHOLE_CLIP, _PATCHES], 0.2)
