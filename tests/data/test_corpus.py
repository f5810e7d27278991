import hashlib
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf

from tests.corpus import CLIPS, PATTERN, build, files_of, make_corpus, records
from tests.support import assert_same_in_range, cli, model
from tflite_mel import Extractor, MelError, Spec, preset

MANIFEST = "path,label,speaker,id\n" + "".join(
    f'{name},"a, b",{name.split("_")[1]},{n}\n' for n, name in enumerate(CLIPS)
)


def test_the_command_runs_the_very_model_and_skips_a_bad_file(tmp_path):
    quantized = model("yamnet", seconds=1, precision="int16x8")
    quantized.save(tmp_path / "m.tflite")
    path = make_corpus(tmp_path, spec=None, model="m.tflite", name_pattern=PATTERN)
    (tmp_path / "audio/9_bad_0.wav").write_text("hello")
    result = cli("dataset", path, "--workers", 2)
    assert result.returncode == 1
    assert "9_bad_0.wav is not audio" in result.stderr and "25 of 25" in result.stderr
    assert "24 records" in result.stdout and "skipped     1" in result.stdout
    assert list(json.loads((tmp_path / "out/manifest.json").read_text())["failures"]) == ["audio/9_bad_0.wav"]
    found = records(tmp_path / "out")
    assert [record["id"] for record in found] == sorted(CLIPS)
    for record in found:
        clip = CLIPS[record["id"]]
        np.testing.assert_array_equal(record["features"], Extractor(quantized)(clip))
        assert record["frames"] == 1 + (len(clip) - 400) // 160
        assert record["sha256"] == hashlib.sha256(record["features"]).hexdigest()
        assert record["id"].startswith(f"audio/{record['label']}_{record['speaker']}_")


def test_a_killed_run_resumes_with_no_loss_and_no_duplicate(tmp_path):
    # Opening a pipe that nobody writes to holds the run in its third shard.
    blocker = tmp_path / sorted(CLIPS)[12]
    (tmp_path / "list.csv").write_text(MANIFEST)
    path = make_corpus(tmp_path, data_files="list.csv")
    content = blocker.read_bytes()
    blocker.unlink()
    os.mkfifo(blocker)
    with subprocess.Popen([sys.executable, "-m", "tflite_mel", "dataset", path, "--workers", "1"]) as process:
        while not (tmp_path / "out/receipts/00001.json").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    assert len(records(tmp_path / "out")) == 10
    finished = (tmp_path / "out/train-00000.tfrecord").stat().st_mtime_ns
    feeder = subprocess.Popen(["sh", "-c", 'cat > "$0"', blocker], stdin=subprocess.PIPE)
    feeder.stdin.write(content)
    feeder.stdin.close()
    build(path)
    feeder.wait()
    assert [record["id"] for record in records(tmp_path / "out")] == sorted(CLIPS)
    assert (tmp_path / "out/train-00000.tfrecord").stat().st_mtime_ns == finished


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spec": "vggish"}, "another Spec"),
        ({"data_files": "audio/0*"}, "set of recordings"),
        ({"split": {"validation": 0.5}}, "split"),
    ],
)
def test_another_run_does_not_mix_in(tmp_path, change, message):
    build(make_corpus(tmp_path))
    before = files_of(tmp_path / "out")
    with pytest.raises(MelError, match=message):
        build(make_corpus(tmp_path, **change))
    assert files_of(tmp_path / "out") == before


def test_a_mended_file_is_taken_in_on_the_next_run(tmp_path):
    path = make_corpus(tmp_path)
    (tmp_path / sorted(CLIPS)[7]).write_text("hello")
    assert len(build(path)["failures"]) == 1
    assert not build(make_corpus(tmp_path))["failures"]
    assert [record["id"] for record in records(tmp_path / "out")] == sorted(CLIPS)


@pytest.mark.parametrize("spec", [preset("whisper"), preset("yamnet").replace({"length": {"frames": 40}})])
def test_splits_and_statistics(tmp_path, spec):
    split = {"validation": 0.3, "by_speaker": True}
    build(make_corpus(tmp_path, spec=spec.to_dict(), name_pattern=PATTERN, split=split))
    train, validation = (records(tmp_path / "out", f"{name}*") for name in ("train", "validation"))
    assert (len(train), len(validation)) == (18, 6)
    assert not {r["speaker"] for r in train} & {r["speaker"] for r in validation}

    def table(features, frames):
        return (features.T if spec.output.bands_first else features)[:frames]

    statistics = json.loads((tmp_path / "out/statistics.json").read_text())
    assert set(statistics["speakers"]) == {r["speaker"] for r in train}
    for speaker, stored in [(None, statistics["overall"]), *statistics["speakers"].items()]:
        frames = np.concatenate([table(r["features"], r["frames"]) for r in train if speaker in (None, r["speaker"])])
        for name in ("min", "max", "mean", "std"):
            np.testing.assert_allclose(stored[name], getattr(frames, name)(0), atol=1e-5)
    normalized = Extractor(model(Spec.load(tmp_path / "out/normalized.yaml")))
    frames = np.concatenate([table(normalized(CLIPS[r["id"]]), r["frames"]) for r in train])
    np.testing.assert_allclose([frames.mean(0), frames.std(0) - 1], 0, atol=1e-4)


def test_the_seed_decides_the_split(tmp_path):
    def validation(name, seed):
        build(make_corpus(tmp_path / name, split={"validation": 0.25, "seed": seed}))
        return [record["id"] for record in records(tmp_path / name / "out", "validation*")]

    assert validation("a", 1) == validation("b", 1) != validation("c", 2)


@pytest.mark.parametrize(
    "saved",
    [
        MANIFEST.replace(",", ";").replace("a; b", "a, b").encode(),
        MANIFEST.replace("\n", "\r\n").encode("utf-8-sig"),
        MANIFEST.replace(",", "\t").replace("a\t b", "a, b").encode("utf-16"),
        ("Recordings, spring\n\n" + MANIFEST.replace("\n", "\n,,,\n")).encode(),
        MANIFEST.replace("path,label", " Path , LABEL").replace("audio/", "audio\\").encode(),
    ],
)
def test_a_manifest_from_a_spreadsheet(tmp_path, saved):
    for name, content in (("clean", MANIFEST.encode()), ("saved", saved)):
        path = make_corpus(tmp_path / name, data_files="list.csv")
        (tmp_path / name / "list.csv").write_bytes(content)
        build(path)
    assert files_of(tmp_path / "saved/out") == files_of(tmp_path / "clean/out")
    assert records(tmp_path / "saved/out")[0].items() >= {"label": "a, b", "speaker": "ann", "source_id": "0"}.items()


@pytest.mark.parametrize(
    ("keys", "manifest", "message"),
    [
        ({"output_dri": "x"}, "", "Did you mean 'output_dir'"),
        ({"model": "m.tflite"}, "", "either 'spec' or 'model'"),
        ({"data_files": "nothing/*.wav"}, "", "no audio"),
        ({"split": {"by_speaker": True}}, "", "has no speaker"),
        ({"name_pattern": "(?P<x>zebra)"}, "", "does not match"),
        ({"output_dir": "gs://bucket/x"}, "", "--runner"),
        ({"data_files": "list.csv"}, "file,label\na.wav,1\n", "'path' column"),
        ({"data_files": "list.csv"}, "path,label\na.wav,1,2\n", "line 2 has more values"),
        ({"data_files": "list.csv"}, 'path,label\na.wav,"1\nb.wav,2\n', "stray quotation"),
        ({"data_files": "list.csv"}, "path,label\na.wav,1\na.wav,2\n", "listed twice"),
        ({"data_files": "list.csv"}, "path,label\nné.wav,1\n", "line 2 is not UTF-8"),
    ],
)
def test_a_bad_pipeline_gets_a_clear_error_and_writes_nothing(tmp_path, keys, manifest, message):
    (tmp_path / "list.csv").write_bytes(manifest.encode("cp1252"))
    with pytest.raises(MelError, match=message):
        build(make_corpus(tmp_path, **keys))
    assert not (tmp_path / "out").exists()


def test_tfrecords_of_wav_bytes_and_raw_floats(tmp_path):
    path, names = make_corpus(tmp_path, data_files="*.tfrecord"), list(CLIPS)[:2]
    with tf.io.TFRecordWriter(str(tmp_path / "in.tfrecord")) as writer:
        for label, data in enumerate([(tmp_path / names[0]).read_bytes(), CLIPS[names[1]].tobytes(), b"odd"]):
            example = tf.train.Example()
            example.features.feature["audio"].bytes_list.value.append(data)
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())
    assert list(build(path)["failures"]) == ["in.tfrecord#2"]
    for label, (record, name) in enumerate(zip(records(tmp_path / "out"), names, strict=True)):
        assert record["label"] == str(label)
        assert_same_in_range(record["features"], Extractor(model("yamnet"))(CLIPS[name]))
