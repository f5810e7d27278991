"""`match` finds the front ends of hand-written C, and the stages have keys for their habits."""

import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.matching.firmware import FLT_MIN, Firmware, clips, serves
from tests.oracles import imported
from tests.support import assert_same_in_range, model
from tflite_mel import Extractor, MelError, Spec
from tflite_mel.converters import match
from tflite_mel.reference.driver import reference_features

#: What `Firmware()` computes.
PLAIN = Spec(
    sample_rate=16000,
    stages=[
        {"waveform": {"gain": 32768}},
        {"frames": {"length": 400, "hop": 160}},
        {"window": {"kind": "hamming", "periodic": False}},
        {"fourier": {"n_fft": 512}},
        {"mel": {"bands": 26, "scale": "htk", "triangles": "mel", "norm": "peak"}},
        {"log": {"floor": 1e-10}},
        {"mfcc": {"coefficients": 13, "norm": "htk"}},
    ],
)
ON_BINS = {"mel.triangles": "bins", "mel.snap_size": 512}
KEYS = {
    "first sample kept": (Firmware(emphasis="kept"), {"frames.preemphasis": 0.97, "window.first_factor": 1 / 0.03}),
    "first sample cleared": (Firmware(emphasis="cleared"), {"frames.preemphasis": 0.97, "window.first_factor": 0}),
    "rounded": (Firmware(bank="round"), ON_BINS | {"mel.snap": "nearest"}),
    "rounded up": (Firmware(bank="ceil"), ON_BINS | {"mel.snap": "up"}),
    "wide feet": (Firmware(bank="round, wide"), ON_BINS | {"mel.snap": "nearest", "mel.wide_feet": True}),
    "HTK's limits": (
        Firmware(bank="htk", low=300, high=3700),
        {"mel.fmin": 300, "mel.fmax": 3700, "mel.first_bin": 11, "mel.last_bin": 117},
    ),
    "c0 last": (Firmware(c0="last", lifter=22), {"mfcc.c0": "last", "mfcc.lifter": 22, "mfcc.lifter_start": 0}),
    "c0 dropped": (
        Firmware(c0="dropped", dct="ortho"),
        {"mfcc.c0": "dropped", "mfcc.coefficients": 12, "mfcc.norm": "ortho"},
    ),
    "bare sums": (Firmware(dct="sum"), {"mfcc.norm": "sum"}),
    "FLT_MIN": (Firmware(floor=FLT_MIN), {"log.floor": FLT_MIN}),
}


@pytest.mark.parametrize("name", KEYS)
def test_a_key_gives_what_firmware_does(name):
    firmware, changes = KEYS[name]
    audio, spec = clips(16000, with_silence=True)[1], PLAIN.replace(changes)
    wanted = firmware(audio)
    np.testing.assert_allclose(reference_features(audio, spec), wanted, rtol=1e-6, atol=1e-5)
    assert_same_in_range(Extractor(model(spec))(audio), wanted)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"mel.snap": "nearest"}, "need 'triangles: bins'"),
        ({"mel.wide_feet": True}, "need 'triangles: bins'"),
        ({"mel.first_bin": 9, "mel.last_bin": 8}, "at least 'first_bin'"),
        ({"mfcc.c0": "dropped", "mfcc.coefficients": 26}, "26 bands leave 25"),
        ({"log.floor": FLT_MIN / 2}, "log.floor"),
    ],
)
def test_keys_that_cannot_work_are_refused(changes, words):
    with pytest.raises(MelError, match=words):
        PLAIN.replace(changes)


HTK = Firmware(emphasis="scaled", power=1, bank="htk", low=300, high=3700, floor=1, lifter=22, c0="last")
ML_KWS = Firmware(length=480, hop=320, full_scale=1, window="hann", periodic=True, power=1, floor=FLT_MIN)
# The front end, and keys that the Spec must have.
FOUND = {
    "HTK": (HTK, {"mel.first_bin": 11, "mel.last_bin": 117, "log.floor": 1, "mfcc.c0": "last"}),
    "HTK with its energy": (replace(HTK, bank="mel", c0="energy last"), {"energy.replaces_first": True}),
    "ML-KWS": (replace(ML_KWS, bands=32, low=20, high=4000, count=10), {"log.floor": FLT_MIN}),
    "NNoM": (
        replace(
            ML_KWS,
            length=512,
            hop=256,
            emphasis="kept",
            power=2,
            divides_by_size=True,
            bank="floor of size + 1",
            low=20,
            high=4000,
            c0="dropped",
        ),
        {"mel.triangles": "bins", "mel.bands": 26, "mfcc.c0": "dropped"},
    ),
    "rounded corners and bare sums": (
        Firmware(rate=8000, length=200, hop=80, emphasis="kept", bank="round, wide", bands=23, low=64, dct="sum"),
        {"mel.snap": "nearest", "mel.wide_feet": True, "mfcc.norm": "sum", "window.first_factor": 33.333333},
    ),
    "log10 of bands": (
        Firmware(full_scale=32767, emphasis="cleared", bank="ceil", low=100, log_unit=1 / math.log(10), dct=None),
        {"waveform.gain": 32767, "mel.snap": "up", "log.base": 10, "window.first_factor": 0},
    ),
}


def values_in(spec, keys):
    return {key: getattr(spec.stages_by_key[key.partition(".")[0]], key.partition(".")[2]) for key in keys}


@pytest.mark.slow
@pytest.mark.parametrize("name", FOUND)
def test_firmware_is_found_and_serves_another_clip(name):
    firmware, expected = FOUND[name]
    first, second = clips(firmware.rate, with_silence=True)
    found = match(first, firmware(first), sample_rate=firmware.rate)
    assert (found.matched, found.preset) == (True, None)
    assert values_in(found.spec, expected) == expected
    assert serves(found.spec, firmware, second)


@pytest.mark.slow
def test_a_floor_that_the_energy_never_reaches_is_named():
    audio = clips(16000)[0]
    found = match(audio, Firmware(c0="energy first")(audio), sample_rate=16000)
    assert found.matched
    assert "energy.floor" in found.undetermined


@pytest.mark.devices
def test_cmsis_dsp_with_other_sizes_than_the_presets():
    dsp, tables, f32 = imported("cmsisdsp"), imported("cmsisdsp.mfcc"), imported("cmsisdsp.datatype").F32
    sizes, starts, weights = tables.melFilterMatrix(f32, 125, 7500, 32, 16000, 512)
    state, dct = dsp.arm_mfcc_instance_f32(), tables.dctMatrix(f32, 12, 32)
    assert dsp.arm_mfcc_init_f32(state, 512, 32, 12, dct, starts, sizes, weights, np.hamming(512)) == 0

    def cmsis(audio):
        frames = np.lib.stride_tricks.sliding_window_view(audio, 512)[::200]
        return np.array([dsp.arm_mfcc_f32(state, frame.copy(), np.zeros(514)) for frame in frames])

    first, second = clips(16000, with_silence=True)
    found = match(first, cmsis(first), sample_rate=16000)
    assert (found.matched, found.preset) == (True, None)
    assert values_in(found.spec, ["mel.bands", "log.offset"]) == {"mel.bands": 32, "log.offset": 1e-6}
    assert_same_in_range(reference_features(second, found.spec), cmsis(second))


@pytest.mark.devices
def test_the_htk_style_features_of_a_user():
    folder = Path(os.environ["TFLITE_MEL_FAILING"])
    found = match(folder / "htk_style.wav", folder / "htk_style.csv")
    assert found.matched
    assert found.error < 0.001
