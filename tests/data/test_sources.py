import gzip
import logging

import librosa
import numpy as np
import pytest
import tensorflow as tf

from tests.corpus import CLIPS, build, make_corpus, records
from tests.encoding import encoded
from tests.support import assert_same_in_range, model, voice
from tflite_mel import Extractor, MelError, load_audio
from tflite_mel.data import make_preprocessing_fn
from tflite_mel.files.manifest import read_rows

AUDIO = voice(44100)
NOT_FLOAT32 = {
    "int16": (AUDIO * 32768).astype("<i2"),
    "quiet int16 on an offset": (AUDIO * 100 + 500).astype("<i2"),
    "int32": (AUDIO * 2**31).astype("<i4"),
    "float64 from PCM": AUDIO.astype("<f8"),
    "float64 from float32": (AUDIO * np.float32(0.37)).astype("<f8"),
    "float64": AUDIO.astype("<f8") * 0.37,
}


def built_from(folder, *examples, compress=False):
    """Each example maps keys to bytes, a whole number or floats."""
    path = make_corpus(folder, data_files="in.tfrecord*")
    with tf.io.TFRecordWriter(str(file := folder / "in.tfrecord")) as writer:
        for values in examples:
            example = tf.train.Example()
            for key, value in values.items():
                kind = {bytes: "bytes_list", int: "int64_list"}.get(type(value), "float_list")
                getattr(example.features.feature[key], kind).value.extend(value if np.ndim(value) else [value])
            writer.write(example.SerializeToString())
    if compress:
        (folder / "in.tfrecord.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return build(path)["failures"], [record["features"] for record in records(folder / "out")]


def test_a_records_own_rate_is_honoured(tmp_path):
    failures, found = built_from(
        tmp_path,
        {"audio": AUDIO, "sample_rate": 44100},
        {"audio": AUDIO.tobytes(), "sampling_rate": 44100.0},
        {"audio": AUDIO, "sr": b"44100"},
        {"audio": AUDIO, "sample_rate": b"fast"},
        compress=True,
    )
    assert list(failures) == ["in.tfrecord.gz#3"] and "one rate in Hz" in failures["in.tfrecord.gz#3"]
    expected = Extractor(model("yamnet"))(librosa.resample(AUDIO, orig_sr=44100, target_sr=16000))
    assert_same_in_range(np.stack(found), np.stack([expected] * 3))


def test_raw_bytes_of_other_types_do_not_pass_as_float32(tmp_path):
    floats = [AUDIO * np.float32(gain) for gain in (0, 1e-6, 1)]
    examples = ({"audio": audio.tobytes()} for audio in [*NOT_FLOAT32.values(), *floats])
    failures, found = built_from(tmp_path, *examples)
    assert ["raw int16 or float64" in message for message in failures.values()] == [True] * len(NOT_FLOAT32)
    np.testing.assert_array_equal(found, Extractor(model("yamnet")).batch(floats))


@pytest.mark.parametrize("kind", [*NOT_FLOAT32, "another rate"])
def test_nor_do_they_in_tf_transform(kind):
    function = make_preprocessing_fn("yamnet", samples=4000, encoding="float32")
    audio, rate = (NOT_FLOAT32[kind], 16000) if kind in NOT_FLOAT32 else (AUDIO, 44100)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"not float32|another sample rate"):
        function({"audio": tf.constant([audio.tobytes()]), "sample_rate": tf.constant([rate])})


def test_a_record_may_hold_any_audio_file(tmp_path):
    tagged = encoded(AUDIO, "mp3", piped=True)
    files = [*(encoded(AUDIO, suffix) for suffix in ("m4a", "aiff", "webm")), tagged[tagged.index(b"\xff") :]]
    failures, found = built_from(tmp_path, *({"audio": content} for content in files))
    assert not failures
    for content, features in zip(files, found, strict=True):
        (tmp_path / "file").write_bytes(content)
        np.testing.assert_array_equal(features, Extractor(model("yamnet"))(load_audio(tmp_path / "file", 16000)))


def test_a_folder_with_other_formats_and_a_link(tmp_path, caplog):
    path = make_corpus(tmp_path, data_files="audio")
    (tmp_path / "far").mkdir()
    (tmp_path / "far/a.caf").write_bytes(encoded(AUDIO, "caf"))
    (tmp_path / "audio/link").symlink_to(tmp_path / "far")
    (tmp_path / "audio/notes.txt").touch()
    with caplog.at_level(logging.INFO, "tflite_mel"):
        build(path)
    assert [record["id"] for record in records(tmp_path / "out")] == [*sorted(CLIPS), "audio/link/a.caf"]
    assert "passed over 1 other file (.txt)" in caplog.text


@pytest.mark.parametrize(
    ("header", "texts"),
    [
        ("path\ttext", ['"Hello," she said.', '"All of it."']),
        ("path\ttext", ['"One mark', "none", 'ends it"']),
        ("path\tsentence\tclient_id", ['"All of it."']),
    ],
)
def test_a_corpus_tsv_keeps_its_quotation_marks(header, texts):
    content = "\n".join([header, *(f"{number}.mp3\t{text}" for number, text in enumerate(texts))])
    assert [row[header.split()[1]] for row in read_rows(content.encode(), "a.tsv")] == texts


def test_a_spreadsheets_quoting_is_undone_and_a_csv_never_loses_marks():
    for separator in "\t,":
        [row] = read_rows(f'path{separator}text\na.wav{separator}"""Hello,"" she said." \n'.encode(), "a.tsv")
        assert row["text"] == '"Hello," she said.'
    with pytest.raises(MelError, match="quotation mark"):
        list(read_rows(b'path,text\na.wav,"Hello" she said\n', "a.csv"))


def test_a_column_with_no_name_is_passed_over():
    assert list(read_rows(b"path,label,\na.wav,yes,a note\n", "a.csv")) == [{"path": "a.wav", "label": "yes"}]
