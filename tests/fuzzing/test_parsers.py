"""A quick, seeded round of what tests/fuzzing/run.py does for minutes."""

import json
import random

import numpy as np
import pytest

from tests.fuzzing.targets import TARGETS, model, samples_for
from tflite_mel import Extractor, MelError
from tflite_mel.runtime.flatbuffer import metadata_span
from tflite_mel.runtime.model import METADATA_ENTRY, with_checksum

pytestmark = pytest.mark.filterwarnings("ignore::tflite_mel.MelWarning")


@pytest.mark.parametrize("name", TARGETS)
def test_damage_is_read_or_refused(name):
    target, pick, refused = TARGETS[name], random.Random(0), 0
    samples = sorted(samples_for(target))
    for sample in samples:
        target(sample)
    for _ in range(300):
        broken = bytearray(pick.choice(samples))
        for _ in range(pick.choice([1, 5])):
            broken[pick.randrange(len(broken))] = pick.randrange(256)
        try:
            target(bytes(broken[: pick.choice([None, None, pick.randrange(len(broken))])]))
        except MelError:
            refused += 1
    assert 0 < refused < 300


def entries(mapping):
    for key, value in mapping.items():
        yield mapping, key
        if isinstance(value, dict):
            yield from entries(value)


@pytest.mark.parametrize("content", sorted(samples_for(model)), ids=len)
def test_any_value_in_the_metadata_runs_or_is_refused(content):
    """Changing bytes seldom keeps the metadata valid JSON, so this changes its values and mends the checksum."""
    span = metadata_span(content, METADATA_ENTRY)
    metadata, refused = {**json.loads(content[span]), "spec": {}, "labels": None}, 0
    for mapping, key in list(entries(metadata)):
        original = mapping[key]
        for mapping[key] in (None, True, -1, 0, 2, 0.5, 10**30, float("nan"), "x", [1], {"a": 1}):
            text = json.dumps(metadata, separators=(",", ":")).encode().ljust(span.stop - span.start)
            try:
                extractor = Extractor(with_checksum(content[: span.start] + text + content[span.stop :]))
                assert extractor.labels is None
                assert np.isfinite(extractor(np.zeros((3000, extractor.channels), np.float32))).all()
            except MelError:
                refused += 1
        mapping[key] = original
    assert refused
