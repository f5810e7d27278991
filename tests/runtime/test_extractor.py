import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from tests import random_specs
from tests.support import assert_same_in_range, model, voice
from tflite_mel import Extractor, MelError, MelWarning
from tflite_mel.converters import convert
from tflite_mel.runtime import pieces


@pytest.fixture(scope="module")
def yamnet():
    return Extractor(model("yamnet"))


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype(np.float64),
        lambda x: x.tolist(),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: x[None],
        lambda x: x[:, None],
        lambda x: (x * 32768).astype(np.int16),
        lambda x: (x * 32768).astype(">i2"),
    ],
)
def test_arrays_as_people_pass_them(yamnet, form):
    np.testing.assert_array_equal(yamnet(form(voice())), yamnet(voice()))


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.zeros(399, np.float32), "399 samples.*at least 400"),
        ([], "0 samples"),
        (np.zeros((2, 999), np.float32), "one channel"),
        (np.zeros((999, 2), np.float32), "one channel"),
        (np.r_[np.zeros(500), np.nan], "nan at sample 500"),
        (np.r_[-np.inf, np.zeros(500)], "-inf at sample 0"),
        (np.ones(999, np.int32), "full scale of int32"),
        (np.ones(999, complex), "floats or int16"),
        ("speech.wav", "load_audio"),
    ],
)
def test_bad_audio_is_refused(yamnet, audio, message):
    with pytest.raises(MelError, match=message):
        yamnet(audio)


def test_floats_at_int16_scale_get_a_warning(yamnet):
    with pytest.warns(MelWarning, match="divide by 32768"):
        yamnet(voice() * 32768)


def test_a_fixed_length_model_pads_and_cuts(yamnet):
    fixed, audio = Extractor(model("yamnet", seconds=1, batch=2)), voice(40000)
    expected = np.stack([yamnet(clip) for clip in np.split(np.pad(audio, (0, 8000)), 3)])
    assert_same_in_range(fixed.clips(audio), expected)
    assert_same_in_range(fixed(audio[32000:]), expected[2])
    assert_same_in_range(fixed(audio), yamnet(audio))


@pytest.mark.parametrize("name", ["nemo", "ast"])
def test_padding_that_would_change_the_features_is_refused(name):
    extractor = Extractor(model(name, seconds=1))
    for call in (extractor, extractor.clips):
        with pytest.raises(MelError, match="Padding it with silence would change"):
            call(voice(9000))


def test_a_long_recording_cannot_go_through_a_fixed_whole_clip_model():
    with pytest.raises(MelError, match=r"Extractor\.clips"):
        Extractor(model("whisper", seconds=1))(voice(16001))


@pytest.mark.parametrize("seed", range(24))
def test_a_long_recording_in_pieces_equals_one_run(seed, monkeypatch):
    spec = random_specs.splittable(seed).replace({"mel.bands": 8})
    converted = convert(spec)
    monkeypatch.setattr(pieces, "_PIECE_SAMPLES", 1)
    piece = pieces.Pieces(converted).usual_size()
    audio = np.resize(voice(30011, seed), 20000 + random.Random(seed).randint(3 * piece, 4 * piece))
    extractor = Extractor(converted)
    in_one_run = extractor._run_one(audio)
    assert_same_in_range(extractor(audio), in_one_run)
    if pieces.Pieces(fixed := convert(spec, samples=9001)).can_split(9001):
        assert_same_in_range(Extractor(fixed)(audio[:40000]), extractor._run_one(audio[:40000]))


def test_constant_q_in_pieces_equals_one_run():
    extractor = Extractor(model(model("onsets-frames-cqt").spec.replace({"db": None})))
    audio = np.resize(voice(30011), 1_700_000)
    assert_same_in_range(extractor(audio), extractor._run_one(audio))


def test_threads_may_share_an_extractor(yamnet):
    clips = [voice(2000 + 500 * n, n) for n in range(8)]
    expected = [yamnet(clip) for clip in clips]
    with ThreadPoolExecutor(4) as pool:
        for index, got in enumerate(pool.map(yamnet, clips * 20)):
            np.testing.assert_array_equal(got, expected[index % 8])


def test_an_extractor_goes_to_another_process(yamnet):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_array_equal(pool.submit(yamnet, voice()).result(), yamnet(voice()))


def test_raw_gives_the_models_own_integers():
    converted = model("yamnet", seconds=1, precision="int16x8")
    extractor = Extractor(converted)
    codes = extractor(voice(), raw=True)
    assert codes.dtype == np.int16
    np.testing.assert_allclose(codes * converted.outputs[0].scale, extractor(voice()), rtol=1e-6)
