"""A key is a stage's name and its field, on every Spec."""

import pytest

from tflite_mel import MelError, Spec, preset, presets
from tflite_mel.stages import REGISTRY, Stage

STACK = {"stack": {"frames": 2}}
MFCC = {"mfcc": {"coefficients": 13}}


def names(spec):
    return " ".join(stage.name for stage in spec.stages)


@pytest.mark.parametrize("name", presets.names())
def test_each_key_names_its_stage_and_takes_its_own_value(name):
    spec = preset(name)
    for key, stage in spec.stages_by_key.items():
        assert getattr(spec, key) is stage
    values = {f"{key}.{field}": value for key, stage in spec.stages_by_key.items() for field, value in stage}
    assert spec.replace({key: value for key, value in values.items() if not key.endswith(".paths")}) == spec


def test_the_keys_stay_the_same_when_a_stage_is_added():
    spec = preset("whisper").replace(STACK).replace({"fourier.n_fft": 1024, "db.top_db": None})
    assert (spec.mel.bands, spec.fourier.n_fft, spec.db.top_db) == (80, 1024, None)


def test_a_spec_without_waveform_or_output_has_their_defaults():
    assert (preset("yamnet").waveform.gain, preset("yamnet").output.bands_first) == (1, False)


def test_a_name_alone_means_the_only_such_stage_in_the_branches():
    assert preset("gemma-4").replace({"mel.bands": 40}).mel.bands == 40
    with pytest.raises(MelError, match=r"'branches.1.mel.bands' or 'branches.2.mel.bands'"):
        preset("birdnet").replace({"mel.bands": 40})


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("yamnet", [{"waveform.gain": 2}], "waveform frames window fourier mel log"),
        ("yamnet", [{"waveform.gain": 2}, {"waveform.gain": 1}], "frames window fourier mel log"),
        ("yamnet", [{"per_clip": {}, "deltas": {}}, MFCC], "frames window fourier mel log mfcc deltas per_clip"),
        ("yamnet", [STACK, MFCC, {"standard.std": 2}], "frames window fourier mel log mfcc stack standard"),
        ("yamnet", [{"mel": None, "window": None}, {"mel.bands": 9, "window": {}}], "frames window fourier mel log"),
        ("yamnet", [{"centroid": {}, "log": None, "mel": None}], "frames window fourier centroid"),
        ("whisper", [{"log.offset": 1, "db": None}], "frames window fourier mel log standard output"),
        ("whisper", [{"scale.factor": 2, "abs": {}}], "frames window fourier mel db standard scale abs output"),
        ("ast", [{"standard": None, "per_clip": {}}], "frames window fourier mel log length per_clip"),
    ],
)
def test_an_added_stage_takes_its_usual_place(name, changes, expected):
    spec = preset(name)
    for each in changes:
        spec = spec.replace(each)
    assert names(spec) == expected


@pytest.mark.parametrize("name", ["kaldi-fbank", "onsets-frames-cqt", "birdnet"])
def test_a_new_stage_on_samples_goes_before_the_frames_unasked(name, monkeypatch):
    class Negated(Stage):
        name, takes = "negated", ("samples",)

        def build(self, x):
            return x.gain(-1.0)

    monkeypatch.setitem(REGISTRY, "negated", Negated)
    found = names(preset(name).replace({"negated": {}})).split()
    assert found[: found.index("negated")] == ["waveform"] * (found[0] == "waveform")


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("spectrum.n_fft", "Use 'fourier.n_fft'"),
        ("compression.top_db", "Use 'db.top_db'"),
        ("compression.kind", "set 'db' to null"),
        ("normalization", "Use 'standard'"),
        ("frames.framed_by", "frames.span"),
        ("furier.n_fft", "Did you mean 'fourier.n_fft'"),
        ("top_db", "Did you mean 'db.top_db'"),
        ("nonsense", "Unknown key 'nonsense'"),
        ("fourier.nfft", "Did you mean 'n_fft'"),
        ("log.offset", "with 'log' added"),
    ],
)
def test_a_wrong_key_gets_the_right_one_and_the_list_of_stages(key, words):
    with pytest.raises(MelError, match=f"(?s){words}.* frames, window, fourier, mel, db, standard, output"):
        preset("whisper").replace({key: 1})


@pytest.mark.parametrize("changes", [{"db.top_db": None}, {"db": {}}])
def test_decibels_are_not_put_after_a_logarithm(changes):
    with pytest.raises(MelError, match="set 'log' to null too"):
        preset("yamnet").replace(changes)
    assert names(preset("yamnet").replace(changes | {"log": None})) == "frames window fourier mel db"


@pytest.mark.parametrize(("name", "words"), [("compression", "Use 'log'"), ("db", "no 'db' stage"), ("mell", "'mel'")])
def test_a_wrong_attribute_does_too(name, words):
    with pytest.raises(AttributeError, match=f"{words}.* frames, window, fourier, mel, log"):
        getattr(preset("yamnet"), name)


def test_with_mfcc_puts_the_energy_in_place_of_the_first_coefficient():
    assert Spec.from_kaldi(use_energy=True).with_mfcc(13).shape(400) == (1, 13)
