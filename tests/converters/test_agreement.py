"""A verdict rests on every clip, `convert` and `verify` give the same one, and the advice on a failure works."""

import re
import shlex

import librosa
import numpy as np
import pytest

from tests.cli.calling import run, succeeds
from tests.support import assert_same_in_range, damaged, model, recordings, voice
from tflite_mel import Extractor, MelError, Spec, preset
from tflite_mel.converters import convert, verify
from tflite_mel.converters.verification.references import Reference
from tflite_mel.converters.verification.verify import Check
from tflite_mel.reference.driver import reference_features

AUDIO = voice(75000)
CUT = preset("whisper").replace({"waveform.samples": 16000})


def against(converted, features):
    return verify(converted, AUDIO, against=features, time_limit=0.01)


@pytest.mark.parametrize(("spec", "options"), [("yamnet", {"seconds": 1}), (CUT, {}), (CUT, {"seconds": 2})])
@pytest.mark.parametrize("wrong", [1, 4])
def test_against_compares_every_clip(spec, options, wrong):
    features = Extractor(converted := model(spec, **options)).clips(AUDIO)
    assert (against(converted, features).passed, against(converted, features).clips) == (True, 5)
    features[wrong] += 0.1
    report = against(converted, features)
    assert (report.passed, report.worst_clip) == (False, f"the clip at {wrong} s")


def test_against_says_when_it_has_only_the_first_clip():
    report = against(model(CUT), reference_features(AUDIO, CUT))
    assert report.passed and "only its first 1 s are compared" in str(report)


@pytest.mark.parametrize(
    "changes", [{"patches": {"frames": 8, "hop": 4}}, {"output": {"channels": 2, "bands_first": True}}]
)
def test_against_takes_the_rows_that_extract_prints(changes):
    converted = model(preset("yamnet").replace(changes), seconds=1)
    rows = converted.spec.graph.as_matrix(Extractor(converted).clips(AUDIO))
    assert against(converted, rows).passed
    assert not against(converted, np.r_[rows[:-1], rows[-1:] + 1]).passed


def test_one_bad_clip_does_not_hide_among_good_ones():
    converted, audio = model("yamnet", samples=800, output_type="int16"), voice(800 * 500)
    bad = converted.inputs[0].rounded(audio[800 * 77 :][:800])

    def features(clip, spec):
        return reference_features(clip, spec) + 2.3 * np.array_equal(clip, bad)

    report = Check(converted).against_reference(Reference("one clip 20 dB off", features), [audio])
    assert (report.passed, report.p99_error < 0.25) == (False, True)
    assert "in clip 1 at 3.85 s" in report.failures[0]


@pytest.mark.parametrize("name", ["mlperf-kws", "kaldi-fbank", "whisper"])
def test_what_convert_passed_verify_passes(name):
    audio = recordings()["speech-1"]
    converted = convert(name, seconds=1, output_type="int8", representative_dataset=[audio])
    assert verify(converted).passed and verify(converted, [audio]).passed


def test_quiet_audio_is_not_lowered_further_and_a_failure_names_its_gain():
    converted = convert("yamnet", seconds=1, output_type="int8", output_scale=0.04, output_zero_point=45)
    assert verify(converted, [voice() / 30]).passed
    converted = convert("kaldi-fbank", seconds=1, output_type="int8", representative_dataset=[voice(32000) / 30])
    assert verify(converted, [voice(16000, 5) / 30]).passed
    with pytest.raises(MelError, match=r"over the limit .* at a gain of -40 dB"):
        convert("yamnet", seconds=1, output_type="int8", output_scale=0.03, output_zero_point=-20)


@pytest.mark.parametrize(
    ("flags", "absent"),
    [
        ("yamnet --tolerance 1e-6", "precision"),
        ("yamnet --seconds 1 --output-type int8 --output-scale 0.005 --output-zero-point 3", "calibrate"),
        ("yamnet --seconds 1 --precision int16x8 --tolerance 0.01", "calibrate"),
        ("yamnet --seconds 1 --precision float16 --tolerance 0.01", "output-type int"),
    ],
)
def test_the_advice_on_a_failed_check_works(flags, absent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(f"convert {flags} -o m.tflite")
    advice = result.text.splitlines()[-1]
    assert (result.status, absent in advice) == (1, False)
    succeeds(f"convert {flags} -o m.tflite {re.search(r'add (--tolerance .+)[.]$', advice)[1]}")
    if better := re.search(r"passes with (--[^,.]+)(?:, and without ([^.]+))?", advice):
        for flag in (better[2] or "").split(" and ") * bool(better[2]):
            flags = re.sub(rf"{flag} \S+", "", flags)
        succeeds(f"convert {flags} {better[1]} -o m.tflite")
    assert bool(better) == (len(shlex.split(flags)) > 3)


@pytest.mark.parametrize(
    ("name", "changes", "stages"),
    [
        ("yamnet-input", {"waveform.gain": 2}, "waveform multiple frames window fourier mel log patches"),
        ("yamnet-input", {"mfcc.coefficients": 9}, "multiple frames window fourier mel log mfcc patches"),
        ("speechpy", {"window.kind": "hann"}, "waveform frames window fourier branches"),
    ],
)
def test_a_stage_that_is_added_takes_a_place_where_it_works(name, changes, stages):
    assert [stage.name for stage in preset(name).replace(changes).stages] == stages.split()


def test_convert_takes_a_function():
    def features(audio):
        return np.log(librosa.feature.melspectrogram(y=audio, sr=16000, n_fft=512, n_mels=20) + 1e-6)

    assert_same_in_range(Extractor(convert(features, sample_rate=16000))(voice()), features(voice()))
    for source, message in ((features, "sample.rate"), (7, "not int")):
        with pytest.raises(MelError, match=message):
            convert(source)


def test_one_step_of_rounding_does_not_fail_a_right_stream():
    stages = [
        {"waveform": {"preemphasis": 0.97}},
        {"frames": {"length": 512, "hop": 256, "padding": [0, 255]}},
        {"window": {"periodic": False}},
        {"fourier": {"n_fft": 512}},
        {"mel": {"bands": 26, "fmin": 20, "fmax": 4000, "scale": "htk", "triangles": "bins", "norm": "peak"}},
        {"log": {"floor": 2e-16}},
        {"mfcc": {"coefficients": 13}},
        {"clip": {"min": -8, "max": 8}},
        {"round": {"step": 1 / 16}},
    ]
    spec = Spec(sample_rate=16000, stages=stages)
    assert not verify(damaged(convert(spec, stream=256))).passed
