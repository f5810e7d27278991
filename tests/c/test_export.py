"""`export-c --standalone`, as its user meets it."""

import os
import re
import subprocess

import numpy as np
import pytest

from tests.c.conformance import FLOAT
from tests.c.machines import Machine, features_on, write_files
from tests.classifiers import TONES, front, tflite_classifier
from tests.examples import LOG_MEL
from tests.support import DATA, assert_same_levels, cli, damaged, model, voice
from tflite_mel import Extractor, MelError, MelWarning, Spec, preset
from tflite_mel.audio.samples import in_each_channel
from tflite_mel.converters import c_for_model, c_sources, export_standalone, join
from tflite_mel.converters.c.standalone import arithmetic
from tflite_mel.converters.c.standalone.program import Interface, write_c
from tflite_mel.errors import AccuracyError
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import open_session

GCC = Machine("gcc", "-O2")
BANDS_FIRST = preset("yamnet").replace({"output.bands_first": True, "frames.padding": "center"})
MODELS = {
    "a whole clip": ("whisper", {}),
    "a stream": (BANDS_FIRST, {"stream": 160}),
    "patches": (preset("yamnet").replace({"patches": {"frames": 9, "hop": 4}}), {"stream": 640}),
    "channels": (BANDS_FIRST.replace({"deltas": {"width": 3}, "output.channels": 3}), {"stream": 160}),
    "fixed point": ("mlperf-kws", {"seconds": 1, "precision": "int16x8"}),
    "a fixed-point stream": ("yamnet", {"stream": 160, "precision": "int16x8", "output_type": "int8"}),
}


def converted(kind):
    return model(MODELS[kind][0], **MODELS[kind][1])


@pytest.mark.parametrize("kind", MODELS)
def test_the_example_passes_and_notices_wrong_features(tmp_path, kind):
    export = export_standalone(converted(kind), "queue")
    assert set(export.files) == {"queue.h", "queue.c", "queue_test_vector.h", "queue_example.c"}
    assert export.report.passed
    assert all("Written by tflite-mel" in text[:200] for text in export.files.values())
    write_files(tmp_path, export.files)
    GCC.build(tmp_path, ["queue_example.c", "queue.c"])
    Machine("g++", "-fsyntax-only").build(tmp_path, ["queue_example.c", "queue.c"])
    assert "match" in GCC.run(tmp_path)
    write_files(
        tmp_path, {"queue.c": export.files["queue.c"].replace("position[0] += count * ", "position[0] += count * 2 * ")}
    )
    GCC.build(tmp_path, ["queue_example.c", "queue.c"], "-w")
    with pytest.raises(AssertionError, match="FAILED"):
        GCC.run(tmp_path)


@pytest.mark.parametrize("kind", ["a whole clip", "a fixed-point stream"])
def test_it_has_no_heap_and_no_mutable_globals_and_works_from_cpp(tmp_path, kind):
    caller = '#include "mel.h"\nstatic mel_state state;\nint main() { return (int)mel_run(&state, 0, 0, 0); }\n'
    write_files(tmp_path, {**c_for_model(converted(kind), "mel"), "caller.cc": caller})
    subprocess.run(["gcc", "-O2", "-fno-stack-protector", "-c", "mel.c"], cwd=tmp_path, check=True)
    symbols = re.findall(r" (\w) (\S+)", subprocess.check_output(["nm", "mel.o"], cwd=tmp_path, text=True))
    assert {kind for kind, _ in symbols} <= set("TtrU")
    assert {name for kind, name in symbols if kind == "U"} <= {"memcpy", "memmove", "memset"}
    assert all(name.startswith("mel_") for kind, name in symbols if kind == "T")
    Machine("g++", "").build(tmp_path, ["caller.cc", "mel.o"], "-Wall -Wextra -Wpedantic -Werror")
    GCC.run(tmp_path)


def test_fixed_point_has_no_float():
    assert not re.search(r"float|double|math\.h", "".join(c_for_model(converted("fixed point"), "mel").values()))


@pytest.mark.parametrize("n_fft", [2, 3, 6, 34, 143, 1000, 2 * 1009, 4099, 32749, 32768])
def test_an_fft_of_any_size(tmp_path, n_fft):
    stages = [{"frames": {"length": n_fft, "hop": 37}}, {"window": {"kind": "hamming"}}, {"fourier": {"n_fft": n_fft}}]
    spec, clip = Spec(sample_rate=16000, stages=stages), voice(n_fft + 700)
    [power] = features_on(GCC, tmp_path, write_c(spec, Interface("mel", FLOAT, FLOAT)), [(clip, 0)], np.float32)
    assert_same_levels(*(np.log10(x + 1e-30) for x in (power, reference_features(clip, spec).ravel())), 10)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -DMEL_LANES=1"])
def test_a_nan_sample_spoils_its_own_frames_and_no_others(tmp_path, flags):
    clip = voice()
    clip[8100] = np.nan
    [features] = features_on(Machine("gcc", flags), tmp_path, c_for_model(model("whisper"), "mel"), [(clip, 0)], "f")
    is_nan = np.isnan(features.reshape(80, -1))
    assert [*np.flatnonzero(is_nan.any(0))] == [*np.flatnonzero(is_nan.all(0))] == [50, 51]


PCEN = preset("yamnet").replace({"log": None, "pcen": {"smoothing": 0.1}})


@pytest.mark.parametrize(
    ("spec", "options", "flags"),
    [
        (PCEN, {"stream": 160}, ""),
        (PCEN.replace({"pcen.initial": "first_frame"}), {"stream": 160}, "-DMEL_LANES=1"),
        (PCEN, {"stream": 480, "input_rate": 48000, "channels": 2, "output_type": "int16"}, ""),
        (preset("micro-wake-word"), {"stream": 480, "input_rate": 48000}, ""),
    ],
    ids=["PCEN", "PCEN from its first frame", "resampled PCEN", "a resampled microfrontend"],
)
def test_a_stream_gets_over_a_broken_sample(tmp_path, spec, options, flags):
    converted = model(spec, **options)
    rate, output = converted.input_format.rate, converted.outputs[0]
    clips = [in_each_channel(voice(2 * rate), converted.input_format.channels).copy() for _ in range(6)]
    for clip, sample in zip(clips, [0, np.nan, np.inf, -np.inf, 3e38, -1e15], strict=True):
        clip[[9, rate // 4]] = sample
    files, cases = c_for_model(converted, "mel"), [(clip, 999) for clip in clips]
    results = features_on(Machine("gcc", f"-O1 {flags}"), tmp_path, files, cases, output.dtype)
    clean, *others = (output.dequantize(x)[len(x) * 2 // 3 :] for x in results)
    for features in others:
        np.testing.assert_allclose(features, clean, atol=1e-3 * np.ptp(clean))


def test_the_header_says_what_the_code_does():
    header = c_for_model(model("micro-wake-word", stream=1440, input_rate=48000, channels=2), "mel")["mel.h"]
    assert re.search(r"mix down +the mean of 2 channels\n +resample +from 48000 to 16000 Hz\n", header)
    assert re.search(r"microfrontend +length=480", header)
    assert "CLIP_STEP" not in header
    cutting = preset("yamnet").replace({"waveform.samples": 8000})
    assert "#define MEL_CLIP_STEP 8000\n" in c_for_model(model(cutting), "mel")["mel.h"]


def test_a_single_feature_has_a_self_test_that_no_constant_passes(tmp_path):
    spec = Spec(sample_rate=16000, stages=[LOG_MEL[0], "rms", {"summary": {"statistics": ["mean"]}}])
    files = export_standalone(model(spec), "mel").files
    write_files(tmp_path, files)
    GCC.build(tmp_path, ["mel_example.c", "mel.c"])
    assert "match" in GCC.run(tmp_path)
    first = re.search(r"test_output\[.*\s+([^,]+)", files["mel_test_vector.h"])[1]
    constant = f"size_t mel_run(mel_state *s, const float *x, size_t n, float *out) {{ return *out = {first}, 1; }}"
    write_files(tmp_path, {"mel.c": f'#include "mel.h"\n{constant}'})
    GCC.build(tmp_path, ["mel_example.c", "mel.c"], "-w")
    with pytest.raises(AssertionError, match="FAILED"):
        GCC.run(tmp_path)


def test_features_that_never_change_get_no_self_test():
    spec = Spec(sample_rate=16000, stages=[*LOG_MEL[:-1], {"log": {"floor": 1e30}}])
    with pytest.warns(MelWarning, match="no mel_test_vector.h and no mel_example.c"):
        assert set(export_standalone(model(spec), "mel").files) == {"mel.h", "mel.c"}


def test_the_command_prints_its_check_or_says_that_it_made_none(tmp_path):
    converted("a fixed-point stream").save(tmp_path / "m.tflite")
    result = cli("export-c", "m.tflite", "--standalone", "-o", "checked", cwd=tmp_path)
    assert re.search(r"checked/mel.c\n.*passed    c against.*\nerror +mean", result.stdout, re.DOTALL)
    result = cli("export-c", "m.tflite", "--standalone", "-o", "bare", cwd=tmp_path, env={**os.environ, "CC": "none"})
    assert (result.returncode, "passed" in result.stdout) == (0, False)
    assert "The C was not compiled or checked" in result.stderr
    assert (tmp_path / "bare/mel.c").read_text() == (tmp_path / "checked/mel.c").read_text()


def test_wrong_c_is_refused(monkeypatch):
    roots = arithmetic.roots
    monkeypatch.setattr(arithmetic, "roots", lambda numerators, size: roots(numerators + 1, size))
    with pytest.raises(AccuracyError, match="The C fails its accuracy check"):
        export_standalone(model("yamnet"), "mel")


@pytest.mark.filterwarnings("ignore:tflite-micro is not installed")
def test_a_stored_model_of_8_bit_audio_is_exported_for_micro_but_not_as_standalone_c():
    stored = Model.load(DATA / "released/int8/model.tflite")
    assert "typedef int8_t mel_input_t;" in c_sources(stored, "mel")["mel_model.h"]
    with pytest.raises(MelError, match=r"takes 8-bit audio.*Convert it again"):
        export_standalone(stored, "mel")
    again = model(stored.spec, samples=stored.options.samples, precision="int8")
    assert "typedef int16_t mel_sample_t;" in export_standalone(again, "mel").files["mel.h"]


def test_bad_names_and_changed_models():
    for name in ("9a", "a-b", "../a", "a*/", ""):
        with pytest.raises(MelError, match="cannot start a C identifier"):
            export_standalone(model("yamnet"), name)
    with pytest.warns(MelWarning, match="has a features.h too"):
        export_standalone(model("yamnet"), "features")
    with pytest.raises(MelError, match="has changed since"):
        export_standalone(Model(damaged(model("yamnet"))), "mel")


@pytest.mark.filterwarnings("ignore:tflite-micro is not installed")
@pytest.mark.parametrize(("precision", "dtype"), [("float32", "float32"), ("int16x8", "int8")])
def test_a_joined_model_becomes_c_and_its_classifier(tmp_path, precision, dtype):
    labels = ['a "b" \\', "*/ $name ??/", "höhe 1"]
    joined = join(front(precision=precision), tflite_classifier(dtype=dtype), labels=labels)
    files, waveform = export_standalone(joined, "mel", network="micro").files, joined.inputs[0]
    classifier = bytes.fromhex("".join(re.findall(r"0x(..),", files["mel_model.c"])))
    assert len(classifier) < len(tflite_classifier(dtype=dtype)) + 1000
    clips = [(waveform.quantize(tone), 0) for tone in TONES]
    for tone, features in zip(TONES, features_on(GCC, tmp_path, files, clips, waveform.dtype), strict=True):
        scores = joined.outputs[0].dequantize(open_session(classifier).run([features.reshape(1, 23, 64)])[0][0])
        np.testing.assert_allclose(scores, Extractor(joined)(tone), atol=0.03)

    table = re.search(r"constexpr.*?};", files["mel_classifier.h"], re.DOTALL)[0]
    write_files(
        tmp_path, {"a.cc": f"#include <stdio.h>\n{table}\nint main() {{ for (auto s : mel_labels) if (s) puts(s); }}"}
    )
    Machine("g++", "").build(tmp_path, ["a.cc"], "-std=c++11 -Wall -Werror")
    assert GCC.run(tmp_path).splitlines() == labels
