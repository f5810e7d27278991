"""Branches and layouts, in a Spec and in the tools that read one."""

import random

import numpy as np
import pytest

from tests.corpus import build, make_corpus
from tests.examples import CLIPS, LOG_MEL
from tests.support import assert_same_in_range, model, streamed, voice
from tflite_mel import Extractor, MelError, MelWarning, Spec
from tflite_mel.converters import convert
from tflite_mel.data import read_dataset
from tflite_mel.reference.driver import reference_features

SPECTRUM = LOG_MEL[:3]


def of(*stages):
    return Spec(sample_rate=16000, stages=list(stages))


def branches(*paths, **keys):
    return {"branches": {"paths": list(paths), **keys}}


def centred(length, hop=80, **keys):
    return {"frames": {"length": length, "hop": hop, "padding": "center", **keys}}


NESTED = of(
    {"multiple": {"of": 500, "least": 700}},
    branches(
        [centred(200), *SPECTRUM[1:], branches([{"mel": {"bands": 8}}, {"db": {"top_db": 50}}], ["flatness"])],
        [centred(64, pad_mode="reflect"), "rms", {"deltas": {"width": 3}}],
    ),
)
STREAMING = NESTED.replace({"branches.1.branches.1.db.top_db": None})


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_it_is_saved_and_read_again(tmp_path, suffix):
    NESTED.save(tmp_path / f"spec.{suffix}")
    assert {Spec.load(tmp_path / f"spec.{suffix}")} == {NESTED}


def test_a_stage_in_a_branch_can_be_changed_added_and_removed():
    assert NESTED.shape(1000) == (16, 12)
    changes = {"branches.1.branches.1.mel.bands": 10, "branches.2.deltas": None, "branches.2.copies": {"count": 2}}
    assert NESTED.replace(changes).shape(1000) == (16, 13)
    with pytest.raises(MelError, match="a path from 1 to 2"):
        NESTED.replace({"branches.3.rms": None})


def test_the_hint_for_a_stream_names_the_key_in_its_branch():
    with pytest.raises(MelError, match=r"--set branches.1.branches.1.db.top_db=null$"):
        convert(NESTED, stream=80)


@pytest.mark.parametrize("runtime", [None, "c"])
def test_branches_with_their_own_framings_stream(runtime):
    stream = Extractor(model(STREAMING, stream=160), runtime=runtime).stream()
    for clip in (CLIPS[0], CLIPS[0][:1200], CLIPS[0][:50]):
        assert_same_in_range(streamed(stream, clip, random.Random(5), 0), reference_features(clip, STREAMING))


@pytest.mark.parametrize(
    "spec",
    [
        STREAMING,
        of(
            {"frames": {"length": 64, "hop": 40, "span": 400, "drop_last": True}},
            {"stack": {"frames": 3, "before": 1, "after": 1}},
        ),
    ],
)
def test_a_long_recording_equals_one_run(spec):
    clip = np.tile(voice(), 35)
    assert_same_in_range(Extractor(model(spec))(clip), reference_features(clip, spec))


def test_a_warning_from_inside_a_branch_is_given():
    with pytest.warns(MelWarning, match="always empty"):
        convert(of(*SPECTRUM, branches([{"mel": {"bands": 200}}], ["centroid"])))


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([*SPECTRUM, branches(["centroid"])], "2 to 16 lists of stages"),
        ([*SPECTRUM, {"branches": {"paths": ["centroid", "flatness"]}}], "lists of stages"),
        ([*SPECTRUM, branches([], [{"mel": {"band": 4}}])], "Unknown key 'branches.2.mel.band'"),
        ([*SPECTRUM, branches([], ["rms"])], "'branches.2.rms' takes frames"),
        ([branches([], [centred(64)])], "Path 1 of 'branches' ends in samples"),
        ([*LOG_MEL, branches([], [{"patches": {"frames": 2, "hop": 1}}])], "Put that stage after"),
        ([branches([centred(64)], [centred(64, 81)])], "do not line up"),
        ([*SPECTRUM, branches([], [{"mel": {"bands": 4}}], join="sum")], "129 and 4 bands"),
        ([*SPECTRUM, branches([], [branches([], [branches([], [])])])], "2 deep"),
        ([*LOG_MEL, branches([], [{"bands": {"stop": 4}}]), {"output": {"channels": 2}}], r"24 \+ 4 bands are not"),
        ([*LOG_MEL, {"output": {"new_axes": [1, -3]}}], "different places"),
        ([*LOG_MEL, {"output": {"new_axes": [0, 1, 2]}}], "5 axes"),
        ([*LOG_MEL, {"matrix": {"values": np.ones((3, 24))}}], "Transpose it"),
        ([*LOG_MEL, {"power": {"exponent": 0.3}}], "can be negative"),
        ([*LOG_MEL, {"bands": {"start": 30}}], "keeps none"),
        ([*SPECTRUM, {"contrast": {"octaves": 9}}], "has no bin"),
        ([{"waveform": {"repeat": "fill"}}, *LOG_MEL], "needs waveform.samples"),
        (["abs", {"waveform": {"repeat": "fill", "samples": 999}}, *LOG_MEL], "first stage"),
    ],
)
def test_a_clear_error(stages, message):
    with pytest.raises(MelError, match=message):
        of(*stages)


def test_a_clip_that_ends_before_a_range_of_frames_is_refused():
    with pytest.raises(MelError, match="too short"):
        Extractor(model(of(*LOG_MEL, {"frame_range": {"start": 5, "stop": 50}})))(voice(3000))


def test_c_says_that_it_cannot_resize_in_a_branch():
    spec = of(*LOG_MEL, branches([{"resize": {"frames": 9}}], [{"length": {"frames": 9}}]))
    with pytest.raises(MelError, match="Put it after the branches"):
        Extractor(model(spec), runtime="c")


@pytest.mark.parametrize("layout", [{"channels": 2, "bands_first": True, "channels_first": True}, {"flatten": True}])
def test_a_dataset_keeps_the_layout(tmp_path, layout):
    spec = of(*LOG_MEL, {"output": layout})
    build(make_corpus(tmp_path, spec=spec.to_dict()))
    first = next(iter(read_dataset(tmp_path / "out")))
    assert_same_in_range(first["features"].numpy(), reference_features(voice(1000, 0), spec))
    assert first["mask"].numpy().all()
    assert Spec.load(tmp_path / "out/normalized.yaml").shape(1000) == spec.shape(1000)
