import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

from tests.encoding import encoded
from tests.support import assert_same_in_range, cli, damaged, model, voice
from tflite_mel import Extractor, Spec, preset, presets
from tflite_mel.files.access import refuse_overwriting

AUDIO = voice(20000)
PCM = (AUDIO * 32768).astype("<i2").tobytes()


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", AUDIO, 16000)
    model("yamnet").save("any.tflite")
    model("yamnet", stream=160).save("stream.tflite")


def expected():
    return Extractor(model("yamnet"))(AUDIO)


def test_a_short_preset_points_to_its_full_one():
    assert "use nemo-input" in cli("presets", "nemo").stdout
    assert "use openwakeword-input" in cli("convert", "OpenWakeWord", "-o", "short.tflite").stdout
    assert "stops short" not in cli("convert", "openwakeword-input", "-o", "full.tflite").stdout


def test_presets_lists_and_prints(tmp_path):
    lines = cli("presets").stdout.splitlines()
    listed = {line.split()[0]: line for line in lines if line.startswith(" ")}
    assert sorted(listed) == presets.names()
    assert lines.index("Music") < lines.index(listed["musicnn"]) < lines.index("Speech synthesis")
    assert listed["whisper"].endswith("(model input: whisper-input)")
    (tmp_path / "spec.yaml").write_text(cli("presets", "nemo").stdout)
    assert Spec.load("spec.yaml") == preset("nemo")


def test_convert_is_quiet_and_says_what_it_wrote():
    soundfile.write("long.flac", voice(64000), 16000)
    options = ["--set", "mel.bands=40", "--seconds", 1, "--precision", "int16x8", "--output-type", "int8"]
    result = cli(
        "convert", "yamnet", *options, "--calibration", "long.flac", "--calibration", "*.wav", "-o", "m.tflite"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert all(word in result.stdout for word in ("kB", "int8 [1, 98, 40]", "mean", "p99", "max", "clipped"))
    assert Extractor("m.tflite").spec.mel.bands == 40


def test_a_failed_gate_exits_1_and_writes_nothing(tmp_path):
    (tmp_path / "m.tflite").write_bytes(old := model("whisper").content)
    result = cli("convert", "yamnet", "--tolerance", "1e-9", "-o", "m.tflite")
    assert (result.returncode, result.stdout, (tmp_path / "m.tflite").read_bytes()) == (1, "", old)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("convert yamnet --set mel.fmin=9000 -o m.tflite", "Nyquist"),
        ("convert yamnt -o m.tflite", "Did you mean 'yamnet'"),
        ("convert missing.yaml -o m.tflite", "Cannot read missing.yaml"),
        ("extract a.wav a.wav -o f.npy", "not a .tflite file"),
        ("extract any.tflite a.wav", "-o FILE.npy"),
        ("extract any.tflite a.wav any.tflite -o f.npy", "Give -o a folder"),
        ("extract any.tflite a.wav -o a.wav", ".npy file or a folder"),
        ("extract any.tflite a.wav -o f.npy --plot a.wav", "also an input"),
        ("extract any.tflite a.wav -o f.npy --plot f.doc", "png"),
        ("export-c stream.tflite -o c --name x;y", "C identifier"),
        ("export-c any.tflite -o c", "cannot resize"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli(*arguments.split())
    assert result.returncode == 2
    assert result.stderr.startswith("error: ") and message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_extract_writes_features_and_a_picture(tmp_path):
    (tmp_path / "a.wav").rename(r"$\x$.wav")
    assert cli("extract", "any.tflite", r"$\x$.wav", "-o", "f.npy", "--plot", "f.png").returncode == 0
    np.testing.assert_array_equal(np.load("f.npy"), expected())
    assert imread("f.png").std() > 0.1


def test_a_name_that_is_not_utf_8_is_drawn(tmp_path):
    (tmp_path / "a.wav").rename(name := os.fsdecode(b"caf\xe9.wav"))
    assert cli("extract", "any.tflite", name, "-o", "out", "--plot", "f.png").returncode == 0
    assert imread("f.png").std() > 0.1


@pytest.mark.parametrize("calibration", ["cal", "cal/*.wav"])
def test_an_output_never_replaces_a_calibration_recording(tmp_path, calibration):
    (tmp_path / "cal").mkdir()
    before = (tmp_path / "a.wav").rename("cal/a.wav").read_bytes()
    for command in (["convert", "yamnet"], ["join", "any.tflite", "any.tflite"]):
        assert "also an input" in cli(*command, "--calibration", calibration, "-o", "cal/a.wav").stderr
    assert (tmp_path / "cal/a.wav").read_bytes() == before


def test_checking_outputs_against_inputs_looks_at_each_file_once(tmp_path, monkeypatch):
    names, looks, stat = [str(n) for n in range(200)], [], Path.stat
    for name in names:
        (tmp_path / name).touch()
    monkeypatch.setattr(Path, "stat", lambda path, **options: looks.append(path) or stat(path, **options))
    refuse_overwriting(names[:100], names[100:])
    assert len(looks) == 200


def test_flac_in_a_pipe_is_refused(tmp_path):
    result = cli("extract", "any.tflite", "-", "-o", "f.npy", input=encoded(AUDIO, "flac"))
    assert (result.returncode, "not WAV" in result.stderr, (tmp_path / "f.npy").exists()) == (2, True, False)


def test_a_fixed_length_model_gives_clips():
    model("yamnet", seconds=1).save("fixed.tflite")
    cli("extract", "fixed.tflite", "a.wav", "-o", "f.npy")
    assert np.load("f.npy").shape == (2, 98, 64)


def test_names_do_not_collide_and_a_bad_file_stops_nothing(tmp_path):
    for index, name in enumerate(["x/a.wav", "y/a.wav", "y/a.flac", "y/b.wav", "y/short.wav"]):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, AUDIO[: 100 if "short" in name else 400 + 160 * index], 16000)
    result = cli("extract", "any.tflite", "in", "-o", "out")
    assert result.returncode == 2
    assert "short.wav: The audio is too short" in result.stderr
    frames = {path.name: len(np.load(path)) for path in (tmp_path / "out").iterdir()}
    assert frames == {"x_a.wav.npy": 1, "y_a.wav.npy": 2, "a.flac.npy": 3, "b.npy": 4}


def test_a_full_disk_leaves_no_partial_file(tmp_path):
    before = set(tmp_path.iterdir())
    result = cli(
        "extract",
        "any.tflite",
        "a.wav",
        "-o",
        "f.npy",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert (result.returncode, set(tmp_path.iterdir())) == (2, before)
    assert "Cannot write f.npy" in result.stderr


@pytest.mark.parametrize("ending", ["the pipe closes", "Ctrl-C"])
def test_frames_from_a_pipe_come_before_it_ends(ending):
    command = [sys.executable, "-m", "tflite_mel", "extract", "stream.tflite", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(PCM[:961])
        process.stdin.flush()
        lines = [process.stdout.readline()]
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) in (0, 130)
        lines += process.communicate(PCM[961:])[0].splitlines()
    assert_same_in_range(np.loadtxt(lines, ndmin=2), expected()[: 1 if ending == "Ctrl-C" else None])


def test_a_pipe_may_carry_a_wav_header(tmp_path):
    soundfile.write("stereo.wav", np.c_[AUDIO, AUDIO], 16000, subtype="PCM_24")
    content = (tmp_path / "stereo.wav").read_bytes()
    as_arecord_writes = content[:40] + b"\0\0\0\x80" + content[44:]
    assert cli("extract", "stream.tflite", "-", "-o", "f.npy", input=as_arecord_writes).returncode == 0
    assert_same_in_range(np.load("f.npy"), expected())


def test_verify_exits_by_its_verdict(tmp_path):
    good = cli("verify", "any.tflite", "a.wav", "--json")
    assert (good.returncode, good.stderr) == (0, "")
    assert json.loads(good.stdout)["max_error_db"] < 0.01
    (tmp_path / "bad.tflite").write_bytes(damaged(model("yamnet")))
    bad = cli("verify", "bad.tflite")
    assert (bad.returncode, bad.stdout.split()[0]) == (1, "FAILED")


def test_inspect():
    model("yamnet", seconds=1, precision="float16").save("half.tflite")
    facts = json.loads(cli("inspect", "half.tflite", "--json").stdout)
    assert Spec(**facts["spec"]) == preset("yamnet")
    assert facts["outputs"][0]["shape"] == [1, 98, 64]
    assert [name for name, verdict in facts["runtimes"].items() if not verdict["runs"]] == ["micro", "gpu"]
    assert "micro: no. DEQUANTIZE" in cli("inspect", "half.tflite").stdout


@pytest.mark.parametrize(("path", "seconds"), [("any.tflite", 1), ("stream.tflite", 0.01)])
def test_bench(path, seconds):
    result = json.loads(cli("bench", path, "--json").stdout)
    assert result["real_time_factor"] == pytest.approx(result["latency_ms"] / 1000 / seconds)


def test_match_writes_a_spec_only_if_it_matches(tmp_path):
    np.savetxt("theirs.csv", expected().T, delimiter=",")
    result = cli("match", "a.wav", "theirs.csv", "-o", "spec.yaml", "--set", "frames.hop=160")
    assert (result.returncode, result.stderr) == (0, "")
    assert Spec.load("spec.yaml") == preset("yamnet").replace({"output.bands_first": True})
    np.save("noise.npy", np.random.default_rng(0).normal(size=expected().shape))
    result = cli("match", "a.wav", "noise.npy", "-o", "none.yaml", "--json")
    assert (result.returncode, json.loads(result.stdout)["matched"]) == (1, False)
    assert not (tmp_path / "none.yaml").exists()


def test_verify_against_names_the_cause_and_writes_a_page(tmp_path):
    np.save("theirs.npy", Extractor(model(preset("yamnet").replace({"waveform.gain": 32768})))(AUDIO))
    result = cli("verify", "any.tflite", "a.wav", "--against", "theirs.npy", "--report", "r.html")
    assert (result.returncode, result.stderr) == (1, "")
    assert "90.3 dB higher" in result.stdout
    assert "90.3 dB higher" in (tmp_path / "r.html").read_text()
