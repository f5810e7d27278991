import json
import os
import resource
import shutil

import numpy as np
import pytest
import soundfile

from tests.corpus import CLIPS, build, files_of, make_corpus, records
from tests.support import DATA, assert_same_in_range, cli, model
from tflite_mel import Extractor, MelError
from tflite_mel.data import read_dataset


def as_first_released(output):
    """Without the digests and sizes that receipts and manifests have gained."""
    for path in output.glob("receipts/0*.json"):
        receipt = json.loads(path.read_text())
        path.write_text(json.dumps({key: receipt[key] for key in receipt.keys() - {"sources_sha256", "bytes"}}))
    manifest = json.loads((output / "manifest.json").read_text())
    del manifest["splits"]["train"]["bytes"]
    (output / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("is_old", [False, True])
def test_a_source_replaced_by_one_of_the_same_size_is_done_again(tmp_path, is_old):
    build(path := make_corpus(tmp_path))
    if is_old:
        as_first_released(tmp_path / "out")
    name, untouched = sorted(CLIPS)[7], tmp_path / "out/train-00000.tfrecord"
    before, written = (tmp_path / name).stat(), untouched.stat().st_mtime_ns
    soundfile.write(tmp_path / name, CLIPS[name][::-1], 16000)
    # A copy can keep a file's date. Old receipts have nothing else to go by.
    os.utime(tmp_path / name, (0, before.st_mtime + 3600 * is_old))
    build(path)
    assert_same_in_range(records(tmp_path / "out")[7]["features"], Extractor(model("yamnet"))(CLIPS[name][::-1]))
    assert untouched.stat().st_mtime_ns == written


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("damage", ["emptied", "cut", "deleted"])
def test_a_damaged_shard_is_refused_and_then_mended(tmp_path, damage, is_old):
    build(path := make_corpus(tmp_path))
    if is_old:
        as_first_released(tmp_path / "out")
    content = (shard := tmp_path / "out/train-00002.tfrecord").read_bytes()
    shard.unlink() if damage == "deleted" else shard.write_bytes(content[: -99 * (damage == "cut")])
    with pytest.raises(MelError, match="Run tflite-mel dataset again"):
        read_dataset(tmp_path / "out")
    build(path)
    assert shard.read_bytes() == content
    assert len(list(read_dataset(tmp_path / "out"))) == len(CLIPS)


def test_a_released_dataset_resumes(tmp_path):
    shutil.copytree(DATA / "released/dataset-1", tmp_path / "out")
    soundfile.write(tmp_path / "clip.wav", np.load(DATA / "released/features.npz")["audio"], 16000)
    os.utime(tmp_path / "clip.wav", (0, 0))
    keys = {"spec": str(DATA / "released/spec-1.yaml"), "data_files": "clip.wav", "shard_size": 256}
    before = files_of(tmp_path / "out")
    assert build(make_corpus(tmp_path, **keys, name_pattern=r"(?P<speaker>\w+)"))["splits"]["train"]["records"] == 1
    assert files_of(tmp_path / "out")["train-00000.tfrecord"] == before["train-00000.tfrecord"]


def test_a_full_disk_gets_a_clear_error_and_the_run_resumes(tmp_path):
    model("yamnet").save(tmp_path / "m.tflite")
    path = make_corpus(tmp_path, spec=None, model="m.tflite")
    result = cli("dataset", path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)))
    assert (result.returncode, "error: Cannot write" in result.stderr) == (2, True)
    assert not list((tmp_path / "out").rglob("*.part"))
    assert cli("dataset", path, "--workers", 1).returncode == 0
    assert len(records(tmp_path / "out")) == len(CLIPS)
