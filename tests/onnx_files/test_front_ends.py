"""An ONNX front end, through the commands and from Python."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx_asr
import pytest
import soundfile

from tests.cli.calling import run, succeeds
from tests.onnx_files.classifiers import of_tones
from tests.support import DATA, assert_same_in_range, model, recordings_for, voice
from tflite_mel import Extractor, MelError, Spec, preset
from tflite_mel.converters import convert, verify
from tflite_mel.converters.whole.split import Split
from tflite_mel.errors import MelWarning
from tflite_mel.runtime.model import with_checksum


@pytest.fixture(autouse=True)
def _with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model("yamnet", format="onnx").save("mel.onnx")
    soundfile.write("a.wav", voice(), 16000, "FLOAT")


def test_the_commands_take_the_file():
    assert "onnxruntime against" in succeeds("convert whisper -o mel.onnx")
    onnx.checker.check_model(file := onnx.load("mel.onnx"), full_check=True)
    assert (file.ir_version, file.opset_import[0].version) == (6, 11)
    assert [end.name for end in (*file.graph.input, *file.graph.output)] == ["waveform", "features"]
    succeeds("extract mel.onnx a.wav -o a.npy")
    np.testing.assert_allclose(np.load("a.npy"), Extractor(model("whisper"))(voice()), atol=1e-3)
    assert succeeds("verify mel.onnx a.wav").startswith("passed    onnxruntime")
    seen = json.loads(succeeds("inspect mel.onnx --json"))
    assert (seen["spec"], [*seen["runtimes"]]) == (model("whisper").metadata["spec"], ["onnxruntime"])


@pytest.mark.slow
def test_bench_and_the_report():
    assert json.loads(succeeds("bench mel.onnx --json --threads 2"))["runtime"] == "onnxruntime"
    succeeds("verify mel.onnx a.wav --report r.html")
    assert "MatMul" in Path("r.html").read_text()


@pytest.mark.slow
def test_whisper_passes_on_recordings_in_a_quarter_of_a_dense_dfts_size():
    [rival] = Path(onnx_asr.__path__[0]).rglob("whisper80_conv.onnx")
    assert len((ours := model("whisper", format="onnx")).content) < rival.stat().st_size / 4
    assert verify(ours, recordings_for(ours)).passed


@pytest.mark.parametrize(
    "flags",
    ["--precision int16x8", "--precision float16", "--input-type int16", "--output-type int8", "--target gpu"],
)
def test_an_option_for_a_tflite_is_refused_by_name(flags):
    result = run(f"convert yamnet --seconds 1 {flags} --calibration a.wav --output-scale 1 -o x.onnx")
    assert (result.status, Path("x.onnx").exists()) == (2, False)
    assert result.text.startswith(f"{flags} and --output-scale and --calibration have no meaning for ONNX")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("export-c mel.onnx -o c", "export-c takes only a .tflite"),
        ("export-c mel.onnx --standalone -o c", "export-c takes only a .tflite"),
        ("replace mel.onnx -o x.tflite", "replace takes only a .tflite"),
        ("verify mel.onnx --runtime micro", "runs on onnxruntime, and not on micro"),
        ("extract mel.onnx a.wav --runtime c -o a.npy", "runs on onnxruntime, and not on c"),
        ("bench mel.tflite --runtime onnxruntime", "runs only an ONNX model"),
        ("inspect theirs.onnx", "tflite-mel did not make"),
        ("inspect cut.onnx", "damaged or cut short"),
        ("convert theirs.onnx -o x.tflite", "writes ONNX, but cannot read"),
        ("convert yamnet -o theirs.onnx", "exists, and is not"),
    ],
)
def test_what_cannot_be_done_is_named(line, message):
    model("yamnet").save("mel.tflite")
    onnx.save(of_tones(), "theirs.onnx")
    Path("cut.onnx").write_bytes(Path("mel.onnx").read_bytes()[:5000])
    assert message in (result := run(line)).text
    assert result.status == 2


def test_a_stored_file_of_format_5_still_gives_its_features():
    extractor = Extractor(DATA / "format-5/stream.onnx")
    assert extractor.model.metadata["format"] == 5
    assert_same_in_range(extractor(voice(2000)), Extractor(model(extractor.spec))(voice(2000)))


def test_a_whole_trained_model_is_refused():
    whole = Split(preset("yamnet"), 16000, b"", lambda clip: [clip], [])
    with pytest.raises(MelError, match=r"converts only to a \.tflite"):
        convert(whole, format="onnx")


def test_a_model_is_saved_only_under_its_own_ending():
    with pytest.raises(MelError, match=r"End the name in \.onnx"):
        model("yamnet", format="onnx").save("x.tflite")
    with pytest.raises(MelError, match='format="onnx"'):
        model("yamnet").save("x.onnx")


@pytest.mark.parametrize("package", ["onnx", "onnxruntime"])
def test_a_missing_package_gives_the_install_command(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MelError, match=rf'needs {package}\. .*pip install "\.\[onnx\]"'):
        convert("yamnet", format="onnx")


def test_the_extractor_needs_only_numpy_and_onnxruntime():
    code = "import sys, tflite_mel; tflite_mel.Extractor('mel.onnx')([0.0] * 400); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "onnxruntime" in loaded
    assert not loaded & {"onnx", "google.protobuf", "ai_edge_litert", "pydantic", "yaml"}


@pytest.mark.slow
def test_a_changed_weight_is_noticed():
    file = onnx.load("mel.onnx")
    weights = max(file.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weights.raw_data = (np.frombuffer(weights.raw_data, np.float32) * 2).tobytes()
    with pytest.warns(MelWarning, match="has changed since"):
        Extractor(file.SerializeToString())
    assert not verify(file.SerializeToString()).passed


def test_a_file_cannot_make_the_runtime_read_another():
    onnx.save(onnx.load("mel.onnx"), "other.onnx", save_as_external_data=True, location="weights")
    with pytest.raises(MelError, match="cannot load"):
        Extractor(with_checksum(Path("other.onnx").read_bytes()))


@pytest.mark.parametrize("log", [{"floor": 1e-10}, {"offset": 1e-10}, {"offset": 0.001}], ids=str)
def test_all_of_a_silent_clip_gets_one_logarithm(log):
    stages = [{"frames": {"length": 64, "hop": 64}}, {"fourier": {"n_fft": 64}}, {"log": log}]
    extractor = Extractor(convert(Spec(sample_rate=8000, stages=stages), format="onnx"))
    assert [np.ptp(extractor(np.zeros(64 * frames))) for frames in (3, 5, 6)] == [0, 0, 0]
