import pickle

import pytest

from tests.examples import LOG_MEL, random_spec
from tflite_mel import MelError, Spec

TWO_LOGS = [*LOG_MEL[:3], {"log": {"offset": 1}}, LOG_MEL[3], {"log": {"floor": 1e-3}}]


@pytest.mark.parametrize("seed", range(20))
def test_a_spec_survives_saving(seed, tmp_path):
    spec = random_spec(seed)
    spec.save(path := tmp_path / ("spec.json" if seed % 2 else "spec.yaml"))
    assert Spec.load(path) == spec == pickle.loads(pickle.dumps(spec))


def test_a_file_as_people_type_it(tmp_path):
    (path := tmp_path / "spec.yaml").write_text(
        "sample_rate: 16000\nstages:\n- Frames:\n    length: 200\n    hop: 80\n- window:\n- fourier: {n_fft: 256}\n"
        "- log: {offset: 1}\n- mel: {bands: 24}\n- log: {floor: 1e-3}\n"
    )
    assert Spec.load(path) == Spec(sample_rate=16000, stages=TWO_LOGS)


def test_a_change_names_a_stage_and_counts_its_repeats():
    spec = Spec(sample_rate=16000, stages=[*TWO_LOGS, {"output": {"bands_first": True}}])
    changed = spec.replace({"log_2.floor": 0.5, "window": None, "deltas": {}})
    assert [stage.name for stage in changed.stages] == ["frames", "fourier", "log", "mel", "log", "deltas", "output"]
    assert [stage.floor for stage in changed.stages if stage.name == "log"] == [None, 0.5]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"stages": [*LOG_MEL, "delta"]}, "no stage 'delta'.*deltas"),
        ({"stages": LOG_MEL[1:]}, "'window' takes frames, but comes after samples"),
        ({"stages": [{"frames": None, "length": 200, "hop": 80}]}, "indent them"),
        ({"stages": [*LOG_MEL, {"log": {"ofset": 1}}]}, "log_2.ofset"),
        ({"stages": [*LOG_MEL, {"log": {"offset": 1}}]}, "'log_2' takes a magnitude or a power"),
        ({"stages": [*LOG_MEL, "output", "deltas"]}, "comes after the output"),
        ({"stages": [*LOG_MEL, {"length": {"frames": 9}}, "energy"]}, "do not line up"),
        ({"stages": [*LOG_MEL, {"length": {"frames": 1}}, "energy"]}, "do not line up"),
        ({"stages": [*LOG_MEL, {"length": {"frames": 1}}, "per_clip", "deltas"]}, "after it need (at least )?9"),
        ({"stages": [*LOG_MEL[:4], {"length": {"frames": 9, "pad_value": -1}}, LOG_MEL[4]]}, "can be negative"),
        ({"stages": ["waveform"]}, "no frames"),
        ({"stages": []}, "stages"),
        ({"stages": [*LOG_MEL, *["standard"] * 2999]}, "2048"),
        ({"version": 2, "frames": {"hop": 80}}, "version 2 has a list of 'stages'"),
    ],
)
def test_a_bad_list_gets_a_clear_error(fields, message):
    with pytest.raises(MelError, match=message):
        Spec(sample_rate=16000, **fields)


def test_each_stage_is_saved_on_a_line_of_its_own(tmp_path):
    Spec(sample_rate=16000, stages=TWO_LOGS).save(path := tmp_path / "spec.yaml")
    assert path.read_text().splitlines()[2:5] == ["stages:", "- frames: {length: 200, hop: 80}", "- window: {}"]
