import numpy as np
import pytest

from tests.corpus import CLIPS, PATTERN, build, make_corpus, records
from tests.support import DATA, assert_same_in_range, model
from tflite_mel import Extractor, MelError
from tflite_mel.data import read_audio, read_dataset


@pytest.fixture(scope="module", params=["yamnet", "whisper"])
def corpus(request, tmp_path_factory):
    path = make_corpus(tmp_path_factory.mktemp("corpus"), spec=request.param, name_pattern=PATTERN)
    build(path)
    return path


def ids(dataset):
    return [name.decode() for batch in dataset for name in np.ravel(batch["id"].numpy())]


@pytest.mark.parametrize("frames", [None, 12])
def test_batches_are_padded_and_masked(corpus, frames):
    stored = {record["id"]: record["features"] for record in records(corpus.parent / "out")}
    is_bands_first = "whisper" in corpus.read_text()
    batches = list(read_dataset(corpus.parent / "out", batch_size=7, frames=frames).as_numpy_iterator())
    assert [len(batch["id"]) for batch in batches] == [7, 7, 7, 3]
    for batch in batches:
        for name, features, mask, count in zip(*map(batch.get, ("id", "features", "mask", "frames")), strict=True):
            got, expected = (x.T if is_bands_first else x for x in (features, stored[name.decode()]))
            assert len(got) == (frames or batch["frames"].max())
            assert mask.sum() == count
            np.testing.assert_array_equal(got[mask], expected[:frames])
            assert not got[~mask].any()


def test_order_epochs_and_skipping(corpus):
    def read(**options):
        return ids(read_dataset(corpus.parent / "out", **options))

    assert read(skip=5, epochs=2) == sorted(CLIPS)[5:] * 2
    assert read(batch_size=7, drop_remainder=True) == sorted(CLIPS)[:21]
    shuffled = read(shuffle=True, epochs=2)
    assert sorted(shuffled[:24]) == sorted(shuffled[24:]) == sorted(CLIPS)
    assert shuffled[:24] != shuffled[24:]
    assert shuffled == read(shuffle=True, epochs=2) != read(shuffle=True, epochs=2, seed=1)


def test_buckets(corpus):
    batches = list(read_dataset(corpus.parent / "out", batch_size=4, bucket_boundaries=[10, 20]))
    assert sorted(ids(batches)) == sorted(CLIPS)
    assert all(len(set(np.digitize(batch["frames"], [10, 20]))) == 1 for batch in batches)


def test_scaling_per_speaker(corpus):
    examples = list(read_dataset(corpus.parent / "out", scale_per_speaker=True).as_numpy_iterator())
    time = int("whisper" in corpus.read_text())
    for speaker in (b"ann", b"dee"):
        frames = np.concatenate([e["features"] for e in examples if e["speaker"] == speaker], time)
        np.testing.assert_allclose([frames.min(time), frames.max(time) - 1], 0, atol=1e-6)


def test_straight_from_audio(corpus):
    for got, stored in zip(
        read_audio(corpus, batch_size=5), read_dataset(corpus.parent / "out", batch_size=5), strict=True
    ):
        assert_same_in_range(got["features"].numpy(), stored["features"].numpy())
        for key in ("id", "label", "mask", "frames"):
            np.testing.assert_array_equal(got[key], stored[key])


def test_jitter_is_a_seeded_shift_that_changes_each_epoch(tmp_path):
    name = sorted(CLIPS)[0]
    path, extractor = make_corpus(tmp_path, data_files=name), Extractor(model("yamnet"))
    shifted = [extractor(np.pad(CLIPS[name], 8)[start:][: len(CLIPS[name])]) for start in range(17)]

    def shifts(seed):
        dataset = read_audio(path, jitter_seconds=8 / 16000, epochs=6, seed=seed)
        return [[abs(e["features"].numpy() - x).max() < 1e-3 for x in shifted].index(True) for e in dataset]

    assert shifts(0) == shifts(0) != shifts(1)
    assert len(set(shifts(0))) > 2


def test_a_released_dataset_still_opens():
    [example] = read_dataset(DATA / "released/dataset-1", scale_per_speaker=False)
    assert (example["id"], example["speaker"]) == (b"clip.wav", b"clip")
    assert_same_in_range(example["features"].numpy(), np.load(DATA / "released/features.npz")["features"])


def test_bad_requests(corpus):
    with pytest.raises(MelError, match="no 'validation' split"):
        read_dataset(corpus.parent / "out", "validation")
    with pytest.raises(MelError, match=r"no readable manifest\.json"):
        read_dataset(corpus.parent)
    with pytest.raises(MelError, match="need a batch_size"):
        read_dataset(corpus.parent / "out", bucket_boundaries=[5])
