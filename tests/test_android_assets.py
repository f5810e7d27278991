"""The Android app's assets are what android_demo/make_assets.py makes today, up to a processor's rounding."""

import functools
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from android_demo.make_assets import ASSETS, RATES, SPEC, make_assets, reference_table
from tests.support import damaged, model
from tflite_mel.converters.tflite import serializer
from tflite_mel.runtime.model import Model, with_checksum

MEL, KEYWORDS, FEATURES = "mel-48000.tflite", "keywords-44100.tflite", "features-48000.f32le"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    make_assets(folder := tmp_path_factory.mktemp("assets"))
    return folder


def close(a, b, tolerance):
    return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=0, atol=tolerance)


def constants(converted):
    graph = serializer.unpack(converted.content)
    for tensor in graph.subgraphs[0].tensors:
        is_float = tensor.type == serializer.schema.TensorType.FLOAT32
        yield np.frombuffer(serializer.buffer_bytes(graph, tensor.buffer), np.float32 if is_float else np.uint8)


# Each test changes one file, so most pairs come again.
@functools.cache
def same_model(old_content, new_content):
    old, new = Model(old_content), Model(new_content)
    return (
        old.is_intact
        and (old.metadata, old.operators) == (new.metadata, new.operators)
        and all(close(a, b, 1e-6 * abs(b).max(initial=0)) for a, b in zip(constants(old), constants(new), strict=True))
    )


def stale_files(folder, fresh):
    clip, fresh_clip = (np.fromfile(path / "clip.s16le", "<i2").astype(float) for path in (folder, fresh))
    levels, fresh_levels = (json.loads((path / "levels.json").read_text()) for path in (folder, fresh))
    is_current = {
        # Rounding can tip a rare sample to the next 16-bit value.
        "clip.s16le": close(clip, fresh_clip, 1) and np.mean(clip != fresh_clip) < 0.001,
        "levels.json": levels == pytest.approx(fresh_levels, abs=1e-3),
    }
    for rate in RATES:
        for name in (f"mel-{rate}.tflite", f"keywords-{rate}.tflite"):
            is_current[name] = same_model((folder / name).read_bytes(), (fresh / name).read_bytes())
        # Of the stored clip, since one such sample moves the quiet bands.
        name, expected = f"features-{rate}.f32le", reference_table(clip / 32768, rate)
        is_current[name] = close(np.fromfile(folder / name, "<f4"), expected.ravel(), 1e-5)
    assert set(is_current) == {path.name for path in fresh.iterdir()}
    return [path.name for path in sorted(folder.iterdir()) if not is_current.get(path.name)]


def test_the_assets_are_current(fresh):
    assert stale_files(ASSETS, fresh) == [], "Run: .venv/bin/python android_demo/make_assets.py"


def scaled(dtype, factor):
    return lambda content: (np.frombuffer(content, dtype) * factor).astype(dtype).tobytes()


def with_rounded_weights(content):
    weights = max(constants(Model(content)), key=np.size)
    return with_checksum(content.replace(weights.tobytes(), np.nextafter(weights, np.float32(9)).tobytes()))


def with_other_classifier(content):
    """One of its int8 weights is a step off."""
    weights = max((x for x in constants(Model(content)) if x.dtype == np.uint8), key=np.size).tobytes()
    return with_checksum(content.replace(weights, bytes([weights[0] ^ 1]) + weights[1:]))


@pytest.mark.parametrize(
    ("name", "change", "stale"),
    [
        (MEL, with_rounded_weights, []),
        (FEATURES, scaled("<f4", 1 + 2e-7), []),
        (MEL, lambda content: with_checksum(damaged(Model(content))), [MEL]),
        (MEL, lambda _: model(SPEC, input_rate=48000, stream=1920).content, [MEL]),
        (KEYWORDS, with_other_classifier, [KEYWORDS]),
        (KEYWORDS, lambda content: with_checksum(content.replace(b"nine", b"nein")), [KEYWORDS]),
        ("clip.s16le", scaled("<i2", 0.999), ["clip.s16le", "features-44100.f32le", FEATURES]),
        (FEATURES, scaled("<f4", 1.0001), [FEATURES]),
        ("levels.json", lambda content: content.replace(b"-", b""), ["levels.json"]),
    ],
)
def test_a_real_change_is_stale_and_rounding_is_not(fresh, tmp_path, name, change, stale):
    folder = shutil.copytree(fresh, tmp_path / "assets")
    original = (folder / name).read_bytes()
    (folder / name).write_bytes(changed := change(original))
    assert changed != original
    assert stale_files(folder, fresh) == stale


def test_the_app_takes_out_the_permissions_that_litert_adds():
    manifest = ElementTree.parse(ASSETS.parent / "AndroidManifest.xml")
    name, node = "{http://schemas.android.com/apk/res/android}name", "{http://schemas.android.com/tools}node"
    assert {entry.get(name).split(".")[-1]: entry.get(node) for entry in manifest.iter("uses-permission")} == {
        "RECORD_AUDIO": None,
        "FOREGROUND_SERVICE": "remove",
        "FOREGROUND_SERVICE_DATA_SYNC": "remove",
    }
