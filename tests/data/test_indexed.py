"""FeatureDataset against TensorFlow's own reading of the same shards."""

import pickle

import numpy as np
import pytest

from tests.corpus import PATTERN, build, make_corpus, records
from tests.support import DATA
from tflite_mel import MelError, preset
from tflite_mel.data import FeatureDataset


def corpus(folder, **keys):
    build(make_corpus(folder, name_pattern=PATTERN, **keys))
    return folder / "out"


@pytest.mark.parametrize("is_released", [False, True])
def test_it_gives_each_record_by_its_number(tmp_path, is_released):
    folder = DATA / "released/dataset-1" if is_released else corpus(tmp_path)
    data, expected = pickle.loads(pickle.dumps(FeatureDataset(folder))), records(folder, "train*.tfrecord")
    assert len(data) == len(expected) > 0
    for got, record in zip(data, expected, strict=True):
        assert got.pop("mask").sum() == record["frames"]
        np.testing.assert_equal(got, {key: value for key, value in record.items() if key != "sha256"})


def test_frames_cuts_and_pads_along_time(tmp_path):
    folder = corpus(tmp_path, spec=preset("yamnet").replace({"output.bands_first": True}).to_dict())
    for got, record in zip(FeatureDataset(folder, frames=12), records(folder), strict=True):
        assert (got["features"].shape, got["frames"]) == ((64, 12), min(12, record["frames"]))
        np.testing.assert_array_equal(got["features"][:, got["mask"]], record["features"][:, :12])
        assert not got["features"][:, ~got["mask"]].any()


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda shard: shard.unlink(), "missing or cut off"),
        (lambda shard: shard.write_bytes(shard.read_bytes()[:-1]), "missing or cut off"),
        (lambda shard: shard.write_bytes(b"\xff" + shard.read_bytes()[1:]), "missing or cut off"),
        (lambda shard: shard.write_bytes(shard.read_bytes().replace(b".wav", b".wax")), "damaged"),
        (lambda shard: shard.with_name("manifest.json").unlink(), "no readable manifest.json"),
    ],
)
def test_damage_is_refused(tmp_path, harm, message):
    harm((folder := corpus(tmp_path)) / "train-00001.tfrecord")
    with pytest.raises(MelError, match=message):
        list(FeatureDataset(folder))


def test_a_wrong_split_is_named():
    with pytest.raises(MelError, match="Did you mean 'train'"):
        FeatureDataset(DATA / "released/dataset-1", "trian")
