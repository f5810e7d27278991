import numpy as np
import pytest

from tests import random_specs
from tests.accuracy_table import DB_PER_UNIT, MODES, assert_holds, assert_holds_under_hum
from tests.support import DATA, level_errors, loud_seconds, model, voice
from tflite_mel import Extractor, MelError, preset
from tflite_mel.converters import convert, verify
from tflite_mel.converters.tflite import operators, serializer
from tflite_mel.converters.tflite.integer import difference
from tflite_mel.reference.driver import reference_features


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", DB_PER_UNIT)
def test_the_accuracy_table(name, mode):
    converted = model(name, seconds=1, **MODES[mode][0])
    assert_holds(Extractor(converted), converted.inputs[0], name, mode)


def test_mlperf_kws_as_int16x8():
    report = verify(model("mlperf-kws", seconds=1, precision="int16x8"), loud_seconds())
    assert report.terms.unit == "%"
    assert report.p99_error <= 1


@pytest.mark.parametrize("seed", range(40))
def test_random_specs_as_int16x8(seed):
    spec = random_specs.with_integer_form(seed)
    options = {"samples": 12000, "batch": 1 + seed % 2, "precision": "int16x8"}
    if seed in random_specs.DROWNED:
        with pytest.raises(
            MelError, match=r"(?s)over the limit .* in speech 40 dB under.*passes with --precision float32"
        ):
            convert(spec, **options)
    converted = convert(spec, **options, tolerance=3 if seed in random_specs.DROWNED else None)
    limit = 0.25 if converted.report.terms.unit == "dB" else 1
    report = verify(converted, [voice(12000, seed), voice(12000, seed + 1) / 3], tolerance=limit)
    assert report.passed, report


@pytest.mark.parametrize("name", ["yamnet", "whisper", "kaldi-fbank"])
@pytest.mark.parametrize(
    "audio", [np.ones(16000), -np.ones(16000), np.sin(0.3 * np.arange(16000)), np.sin(2.5 * np.arange(16000))]
)
def test_full_scale_dc_and_tones(name, audio):
    converted = model(name, seconds=1, precision="int16x8")
    clip = converted.inputs[0].rounded(audio.astype(np.float32))
    errors = level_errors(Extractor(converted)(clip), reference_features(clip, converted.spec), DB_PER_UNIT[name], 60)
    assert errors.mean() <= 0.05
    assert np.percentile(errors, 99) <= 0.25


@pytest.mark.parametrize("name", DB_PER_UNIT)
def test_digital_silence_gives_the_floor(name):
    got = Extractor(model(name, seconds=1, precision="int16x8"))(np.zeros(16000))
    assert level_errors(got, reference_features(np.zeros(16000), preset(name)), DB_PER_UNIT[name]).max() < 0.02


@pytest.mark.parametrize("precision", ["int16x8", "int8"])
def test_an_integer_model_has_no_other_tensor(precision):
    graph = serializer.unpack(model("whisper", seconds=1, precision=precision).content)
    assert {operators.type_name(tensor) for tensor in graph.subgraphs[0].tensors} == {"int16", "int8", "int32", "int64"}


def test_op_versions_are_those_that_brought_int16():
    graph = serializer.unpack(model("whisper", seconds=1, precision="int16x8").content)
    versions = {
        operators.op_name(graph, op): graph.operatorCodes[op.opcodeIndex].version for op in graph.subgraphs[0].operators
    }
    assert versions.items() >= {"CONV_2D": 4, "ADD": 3, "SPLIT": 4, "MUL": 4, "TRANSPOSE": 5, "MAX_POOL_2D": 3}.items()


def test_sizes():
    assert len(model("yamnet", seconds=1, precision="int16x8").content) < 110_000
    assert len(model("yamnet", seconds=1, precision="float16").content) < 0.6 * len(model("yamnet", seconds=1).content)


@pytest.mark.parametrize("precision", ["float32", "int16x8"])
def test_the_output_can_take_a_classifiers_scale(precision):
    converted = convert(
        "yamnet", seconds=1, precision=precision, output_type="int8", output_scale=0.05, output_zero_point=20
    )
    assert (converted.outputs[0].scale, converted.outputs[0].zero_point) == (pytest.approx(0.05), 20)
    expected = np.rint(reference_features(voice(), preset("yamnet")) / 0.05) + 20
    assert np.percentile(abs(Extractor(converted)(voice(), raw=True) - expected), 99) <= 1


def test_a_range_that_clips_fails_the_gate():
    with pytest.raises(MelError, match=r"(?s)clipped +[1-9].*outside the output's range"):
        convert("yamnet", seconds=1, output_type="int8", output_scale=0.005)


def test_int8_is_the_16_bit_core_between_pcm_and_int8_features():
    converted = model("yamnet", seconds=1, precision="int8")
    assert (converted.inputs[0].dtype, converted.outputs[0].dtype) == ("int16", "int8")
    assert converted.content == model("yamnet", seconds=1, precision="int16x8", output_type="int8").content
    assert convert("yamnet", seconds=1, precision="int8", output_scale=0.05, output_zero_point=20).report.passed


def test_a_stored_model_with_8_bit_audio_runs_and_no_longer_passes():
    path, audio = DATA / "released/int8/model.tflite", np.load(DATA / "released/features.npz")["audio"]
    extractor = Extractor(path)
    assert (
        abs(extractor(audio) - np.load(DATA / "released/int8/features.npy")).max()
        <= 2 * extractor.model.outputs[0].scale
    )
    assert not verify(path).passed


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "float16"])
@pytest.mark.parametrize("name", ["yamnet", "whisper", "kaldi-fbank", "mlperf-kws"])
def test_speech_under_hum_and_offsets(name, mode):
    extractor = Extractor(model(name, seconds=1, **MODES[mode][0]))
    assert_holds_under_hum(extractor, name, mode)


@pytest.mark.parametrize(
    "changes", [{"frames.remove_mean": True}, {"frames.preemphasis": 0.3}, {"window.kind": "hamming"}]
)
def test_hum_behind_other_frames(changes):
    assert_holds_under_hum(
        Extractor(model(preset("yamnet").replace(changes), seconds=1, precision="int16x8")), "yamnet", "int16x8"
    )


def test_a_model_that_fails_on_a_hard_sound_is_refused_with_flags_that_pass(monkeypatch):
    monkeypatch.setattr(difference, "helps", lambda bands: False)
    with pytest.raises(
        MelError, match=r"(?s)over the limit .* hum.*passes with --precision float32 --input-type int16"
    ):
        convert("yamnet", samples=4000, precision="int16x8")


@pytest.mark.parametrize(
    ("spec", "stage"),
    [
        ("onsets-frames-cqt", "constant_q"),
        ("hifigan", "offset"),
    ],
)
def test_a_stage_with_no_integer_form_is_refused_with_a_mode_that_works(spec, stage):
    with pytest.raises(MelError, match=f"{stage}.*--input-type int16 --output-type int16"):
        convert(spec, seconds=1, precision="int16x8")
    assert convert(spec, seconds=1, input_type="int16", output_type="int16").report.passed
