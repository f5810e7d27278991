"""Clips cover all of a recording, whatever the Spec cuts or leaves over."""

import json
import random

import numpy as np
import pytest

from tests.support import DATA, assert_same_in_range, model, voice
from tflite_mel import Extractor, MelError, Spec, preset
from tflite_mel.audio.samples import cut_clips
from tflite_mel.converters.tflite import own_metadata, serializer
from tflite_mel.ir.clips import clips_of
from tflite_mel.ir.timing import Clips
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.model import Model, with_checksum


@pytest.mark.parametrize(
    ("name", "seconds", "step"),
    [
        ("whisper-input", None, 480000),
        ("whisper-input", 60, 480000),
        ("whisper-input", 4, 64000),
        ("ast", None, 1024 * 160),
        ("clap-input", None, 480000),
        ("perch", None, 160000),
        ("birdnet", None, 144000),
        ("basic-pitch", None, 43844),
        ("mlperf-anomaly", None, 200 * 512),
        ("musicnn", 4, 187 * 256),
        ("yamnet-input", 2, 32000),
        ("yamnet", 1, 16000),
        ("openwakeword", 1, 16000),
        ("yamnet", None, None),
        ("nemo", None, None),
    ],
)
def test_the_step_of_a_preset(name, seconds, step):
    clips = clips_of(preset(name).graph, seconds and seconds * preset(name).sample_rate)
    assert (clips and clips.step) == step


def random_cutter(pick):
    """Every value is a sum of magnitudes, so a sample that reaches none of them is lost."""
    hop = pick.choice([16, 25, 40])
    before = pick.choice([[], [{"waveform": {"samples": pick.randrange(700, 1500)}}], [{"limit": {"most": 900}}]])
    frames = {"length": hop * pick.choice([1, 2]), "hop": hop, "padding": pick.choice(["none", "center", "end"])}
    after = pick.choice(
        [
            [],
            [{"length": {"frames": pick.randrange(5, 15)}}],
            [{"frame_range": {"stop": 12}}],
            [{"limit": {"most": 9}}],
            [{"patches": {"frames": 11, "hop": pick.choice([5, 11])}}],
            [{"length": {"frames": 13}}, "mean"],
        ]
    )
    return Spec(sample_rate=8000, stages=[*before, {"frames": frames}, "abs", *after]), hop


@pytest.mark.parametrize("seed", range(60))
def test_no_stretch_of_a_hop_falls_between_two_clips(seed):
    pick = random.Random(seed)
    (spec, hop), samples = random_cutter(pick), pick.choice([None, 1000, 1777])
    if not (clips := clips_of(spec.graph, samples)):
        assert spec.shape(10**6)[0] > spec.shape(10**5)[0]
        return
    # The last 50 ms of a recording are not worth a clip of their own.
    for start in range(0, 4000 - 400, 7):
        audio = np.zeros(4000)
        audio[start : start + hop] = 1
        cut = (np.pad(audio[at:], (0, clips.length))[: clips.length] for at in clips.starts(len(audio)))
        assert any(reference_features(clip, spec).any() for clip in cut if clip.any()), (spec, samples, start)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_are_cut_where_the_clips_start(seed):
    pick = random.Random(seed)
    step, reach, length = sorted(pick.randrange(1, 30) for _ in range(3))
    audio = np.arange(pick.randrange(1, 200))
    count = 1 + max(0, -(-(len(audio) - reach) // step))
    got = list(cut_clips(np.array_split(audio, pick.randrange(1, 9)), Clips(step, reach, length)))
    assert [list(clip) for clip in got] == [list(audio[step * k :][:length]) for k in range(count)]


CUT = preset("yamnet").replace({"waveform.samples": 8000})


@pytest.mark.parametrize("options", [{}, {"samples": 20000}, {"batch": 2}])
def test_clips_cover_what_a_call_cuts(options):
    extractor, audio = Extractor(model(CUT, **options)), voice(20000)
    assert_same_in_range(extractor(audio), reference_features(audio, CUT))
    expected = np.stack([reference_features(audio[start:], CUT) for start in (0, 8000, 16000)])
    assert_same_in_range(extractor.clips(audio), expected)


def test_a_spec_that_pads_its_own_waveform_takes_a_short_last_clip():
    spec, audio = CUT.replace({"per_clip": {}}), voice(12000)
    assert_same_in_range(Extractor(model(spec, samples=8000)).clips(audio)[1], reference_features(audio[8000:], spec))


def test_clips_count_the_samples_of_a_resampled_input():
    assert model(CUT, input_rate=48000, channels=2).clips == Clips(24000, 24000, 24000)


def test_silence_fills_up_the_last_clip_of_a_spec_that_only_limits():
    spec, audio = Spec(sample_rate=16000, stages=[{"limit": {"most": 8000}}, *preset("yamnet").stages]), voice(9000)
    got = Extractor(model(spec)).clips(audio)
    assert_same_in_range(got[1], reference_features(np.pad(audio[8000:], (0, 7000)), spec))
    assert Extractor(model(spec)).clips(audio[:4000]).shape == (1, 23, 64)


def with_metadata(converted, **changes):
    graph = serializer.unpack(converted.content)
    graph.metadata = []
    metadata = {key: value for key, value in (converted.metadata | changes).items() if value != "absent"}
    own_metadata.add_own_metadata(graph, json.loads(json.dumps(metadata)))
    return with_checksum(serializer.serialize(graph))


def test_a_released_file_gets_its_clips_from_its_spec():
    older = Model(with_metadata(model(CUT, samples=20000), clip_step="absent", clip_reach="absent"))
    assert older.clips == Clips(8000, 8000, 20000)
    assert Model.load(DATA / "released/format-1-int16x8-stream.tflite").clips is None


@pytest.mark.parametrize("changes", [{"clip_step": 0}, {"clip_step": None}, {"clip_reach": 20001}, {"clip_step": "1"}])
def test_impossible_clips_are_damage(changes):
    with pytest.raises(MelError, match="damaged"):
        Model(with_metadata(model(CUT, samples=20000), **changes))
