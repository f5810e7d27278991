"""A small corpus, and a way to run pipelines on it."""

import numpy as np
import soundfile
import tensorflow as tf
import yaml

from tests.support import model, voice
from tflite_mel.data import corpus
from tflite_mel.data.pipeline import Pipeline
from tflite_mel.data.storage import LocalStorage
from tflite_mel.runtime.model import Model

SPEAKERS = ["ann", "bob", "cy", "dee"]
CLIPS = {f"audio/{n % 3}_{SPEAKERS[n % 4]}_{n:02d}.wav": voice(1000 + 160 * n, n) for n in range(24)}
PATTERN = r"(?P<label>\d)_(?P<speaker>[a-z]+)_"


def make_corpus(folder, **keys):
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    for name, clip in CLIPS.items():
        soundfile.write(folder / name, clip, 16000)
    settings = {"spec": "yamnet", "data_files": "audio/*.wav", "output_dir": "out", "shard_size": 5, **keys}
    (folder / "pipeline.yaml").write_text(yaml.safe_dump(settings))
    return folder / "pipeline.yaml"


def build(path, **options):
    pipeline = Pipeline.load(path)

    def in_process(job, shards):
        corpus.run_locally(job, shards, workers=1)

    front = Model.load(path.parent / pipeline.model) if pipeline.model else model(pipeline.front_end(path.parent))
    return corpus.build(pipeline, path, front, LocalStorage(), in_process, **options)


def records(folder, pattern="*.tfrecord"):
    """Parsed with no help from the product."""
    found = []
    for record in tf.data.TFRecordDataset([str(path) for path in sorted(folder.glob(pattern))]):
        fields = tf.train.Example.FromString(record.numpy()).features.feature
        texts = {k: v.bytes_list.value[0].decode() for k, v in fields.items() if v.bytes_list.value and k != "features"}
        features = np.frombuffer(fields["features"].bytes_list.value[0], "<f4").reshape(
            fields["shape"].int64_list.value
        )
        found.append({**texts, "features": features, "frames": fields["frames"].int64_list.value[0]})
    return found


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
