import numpy as np
import pytest

from tests import random_specs
from tflite_mel import MelError, Spec, preset, presets
from tflite_mel.spec import text

CLEAN = """sample_rate: 16000
stages:
- frames:
    hop: 160
    length: 400
    padding: center
- fourier: {n_fft: 400}
- log: {floor: 1.0e-10}
"""


def loaded(tmp_path, content):
    (path := tmp_path / "spec.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Spec.load(path)


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_a_spec_survives_its_file(tmp_path, suffix):
    for spec in [*map(preset, presets.names()), *map(random_specs.anything, range(40))]:
        spec.save(tmp_path / f"spec.{suffix}")
        assert Spec.load(tmp_path / f"spec.{suffix}") == spec


def test_a_spec_is_immutable():
    spec = preset("yamnet")
    for owner, name in ((spec, "sample_rate"), (spec.mel, "bands")):
        with pytest.raises(MelError, match="replace"):
            setattr(owner, name, 8)
    assert spec.replace({"mel.bands": 8}).mel.bands == 8
    assert {spec} == {preset("yamnet")}


@pytest.mark.parametrize(
    "typed",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("1.0e-10", "1e-10"),
        CLEAN.replace("16000", "16000.0"),
        CLEAN.replace("160\n", "0160\n"),
        CLEAN.replace("center", "Center").replace("log", "LOG"),
        CLEAN.replace("{floor", "{base: None, floor"),
    ],
)
def test_files_as_people_type_them(tmp_path, typed):
    assert loaded(tmp_path, typed) == loaded(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "sample_rate: 8000\n", "line 9: 'sample_rate' is given twice"),
        (CLEAN + "version: 3\n", "version 3.*Upgrade"),
        (CLEAN.replace("    hop", "\thop"), "line 4"),
        ("", "keys and values"),
        ("- 1\n", "keys and values"),
        (b"\x00\x01", "not YAML"),
        (b"\x00\x01\xff", "not UTF-8"),
        ("a: !!python/object/apply:os.getcwd []", "constructor"),
        ("a: " + "[" * 5000, "levels deep"),
        ("a: &a [1, 2]\nb: [*a, *a]", "alias"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, content, message):
    with pytest.raises(MelError, match=message):
        loaded(tmp_path, content)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("mel.fmin=9000", "not below the Nyquist frequency"),
        ("mel.fmin=7600", "below mel.fmax"),
        ("frames.length=600", r"longer than fourier.n_fft \(512\)"),
        ("mel.fmx=1", "Unknown key 'mel.fmx'. Did you mean 'fmax'"),
        ("log.ofset=1", "Did you mean 'offset'"),
        ("hop=1", "Did you mean 'frames.hop'"),
        ("sample_rat=1", "Did you mean 'sample_rate'"),
        ("frames.hop=0", "'frames.hop' is 0, but should be greater"),
        ("frames.hop=1.5", "'frames.hop' is 1.5"),
        ("frames.hop=yes", "cannot be true or false"),
        ("frames.padding=same", "'none', 'center'"),
        ("frames=null", "comes after samples"),
        ("frames=3", "keys and values"),
        ("mel.fmin=.nan", "finite"),
        ("fourier.n_fft=1000000", "32768"),
        ("log.offset=0", "log of silence"),
        ("compression.kind=ln", "log, db, pcen"),
        ("window.kind=kaiser", "beta"),
        ("mfcc.coefficients=65", "only 64 bands"),
        ("standard={mean: [1, 2]}", "one for each of 64"),
        ("min_max={min: 1, max: 1}", "must be above"),
        ("sample_rate.x=1", "single value"),
        ("mel.bands", "KEY=VALUE"),
    ],
)
def test_an_impossible_spec_gets_a_clear_error(assignment, message):
    with pytest.raises(MelError, match=message):
        preset("yamnet").replace(text.parse_changes([assignment]))


def test_another_kind_of_window_drops_the_parameter_of_the_last():
    kaiser = Spec.from_librosa(window=("kaiser", 8))
    assert kaiser.replace({"window.kind": "hamming"}) == Spec.from_librosa(window="hamming")
    assert kaiser.replace({"window.parameter": 0.3, "window.kind": "tukey"}) == Spec.from_librosa(window=("tukey", 0.3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Spec.from_librosa(n_mel=40), "Did you mean 'n_mels'"),
        (lambda: Spec.from_librosa(power=1.5), "cannot be honoured"),
        (lambda: Spec.from_librosa(pad_mode="wrap"), "cannot be honoured"),
        (lambda: Spec.from_librosa(window="parzen"), "get_window"),
        (lambda: Spec.from_librosa(window=np.ones(7)), "7 values"),
        (lambda: Spec.from_librosa(n_fft="big"), "n_fft is 'big'"),
        (lambda: Spec.from_librosa().with_db(ref=np.median), "np.max"),
        (lambda: Spec.from_librosa().with_db().with_log(offset=1), "already"),
        (lambda: Spec.from_librosa().with_mfcc(dct_type=3), "cannot be honoured"),
        (lambda: Spec.from_torchaudio(pad=10), "Pad the audio itself"),
        (lambda: Spec.from_tf_signal(frame_length=400), "frame_step"),
        (lambda: Spec.from_tf_signal(frame_length=400, frame_step=160, num_spectrogram_bins=201), "257"),
        (lambda: Spec.from_kaldi(dither=1), "dither=1"),
        (lambda: Spec.from_kaldi(cepstral_lifter=22), "num_ceps"),
        (lambda: Spec.from_kaldi(channel=1), "mono"),
        (lambda: Spec.from_kaldi(min_duration=1), "min_duration"),
        (lambda: Spec.from_kaldi(high_freq=9000), "Nyquist"),
        (lambda: Spec.from_tf_signal(frame_length=400, frame_step=160, upper_edge_hertz=7600), "Nyquist"),
        (lambda: Spec.from_librosa().with_pcen(max_size=3), "max_size=3"),
        (lambda: preset("wisper"), "Did you mean 'whisper'"),
    ],
)
def test_an_argument_is_never_ignored(call, message):
    with pytest.raises(MelError, match=message):
        call()


def test_numpy_numbers_are_taken():
    assert Spec.from_librosa(sr=np.int64(16000), fmax=np.float32(4000)) == Spec.from_librosa(sr=16000, fmax=4000)
