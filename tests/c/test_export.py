"""`export-c --standalone`, as its user meets it."""

import os
import re
import subprocess

import numpy as np
import pytest

from tests.c.conformance import FLOAT
from tests.c.machines import Machine, features_on, write_files
from tests.classifiers import TONES, front, tflite_classifier
from tests.support import assert_same_levels, cli, damaged, model, voice
from tflite_mel import Extractor, MelError, MelWarning, Spec, preset
from tflite_mel.converters import c_for_model, export_standalone, join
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
    write_files(tmp_path, export.files)
    GCC.build(tmp_path, ["queue_example.c", "queue.c"])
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


def test_the_command_prints_its_check_or_says_that_it_made_none(tmp_path):
    converted("a fixed-point stream").save(tmp_path / "m.tflite")
    result = cli("export-c", "m.tflite", "--standalone", "-o", "checked", cwd=tmp_path)
    assert re.search(r"checked/mel.c\n.*passed    c against.*hum.*within the limit", result.stdout, re.DOTALL)
    result = cli("export-c", "m.tflite", "--standalone", "-o", "bare", cwd=tmp_path, env={**os.environ, "CC": "none"})
    assert (result.returncode, "passed" in result.stdout) == (0, False)
    assert "The C was not compiled or checked" in result.stderr
    assert (tmp_path / "bare/mel.c").read_text() == (tmp_path / "checked/mel.c").read_text()


def test_wrong_c_is_refused(monkeypatch):
    roots = arithmetic.roots
    monkeypatch.setattr(arithmetic, "roots", lambda numerators, size: roots(numerators + 1, size))
    with pytest.raises(AccuracyError, match="The C fails its accuracy check"):
        export_standalone(model("yamnet"), "mel")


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
    files, waveform = export_standalone(joined, "mel").files, joined.inputs[0]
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
