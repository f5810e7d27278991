"""Published models as whole firmware: the reference kernels' scores on each core, and what that costs."""

import re

import numpy as np
import pytest

from tests.c.firmware import PUBLISHED, cost_of, expected_scores, heard_on, published
from tests.c.machines import Machine, cortex_m
from tests.live.models import OPEN_WAKE_WORD
from tests.live.test_wake_words import open_wake_word_scores, spoken
from tests.support import model
from tflite_mel import Extractor
from tflite_mel.converters import join

pytestmark = pytest.mark.devices
MACHINES = {
    "host": Machine("gcc", "-O2 -march=native"),
    **{core: cortex_m(core) for core in ("Cortex-M4F", "Cortex-M0+", "Cortex-M55")},
}


def word_for(name):
    pcm = spoken(name if name in ("alexa", "hey_mycroft") else "yes")
    return (pcm[48000:64000] if name == "kws_ref_model" else pcm[32000:-8000]) / np.float32(32768)


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_core_gives_the_reference_kernels_scores(tmp_path, name):
    front, content, joined = published(name)
    for machine in MACHINES.values():
        heard = heard_on(machine, tmp_path, front, joined, word_for(name))
        expected = expected_scores(front, content, joined, heard.features)
        assert len(expected) - len(heard.scores) in (0, 1)
        np.testing.assert_array_equal(heard.scores, expected[: len(heard.scores)])
        assert len(heard.events) == (name in ("alexa", "hey_mycroft"))
    assert name in ("hey_jarvis", "okay_nabu") or len(np.unique(heard.scores)) > 1


@pytest.mark.parametrize(
    ("name", "core", "instructions", "flash", "ram"),
    [
        ("hey_mycroft", "Cortex-M4", 8e6, 50_000, 14_000),
        ("str_ww_ref_model", "Cortex-M4F", 6.5e6, 85_000, 20_000),
        ("micro_speech_quantized", "Cortex-M4", 35e6, 33_000, 13_000),
    ],
)
def test_a_stream_keeps_to_its_budget(tmp_path, name, core, instructions, flash, ram):
    cost, with_helium = (cost_of(tmp_path, each, published(name)[2]) for each in (core, "Cortex-M55"))
    assert cost.instructions <= instructions
    assert cost.flash <= flash
    assert cost.ram <= ram
    assert not re.search(r"malloc|__aeabi_[fd]", cost.symbols)
    assert with_helium.instructions <= cost.instructions / 2


def test_one_inference_of_the_keyword_model_keeps_to_its_budget(tmp_path):
    cost, with_helium = (
        cost_of(tmp_path, core, published("kws_ref_model")[2]) for core in ("Cortex-M4F", "Cortex-M55")
    )
    assert cost.instructions - cost.of_the_front_end <= 4.5e6
    assert with_helium.instructions <= cost.instructions / 2


def test_open_wake_words_chain_with_a_branch_in_it():
    chain = [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / "hey_jarvis.tflite"]
    joined, pcm = join(model("openwakeword-input", stream=1280), chain), spoken("hey_mycroft")
    got, expected = Extractor(joined, runtime="c").stream().push(pcm)[:, 0], open_wake_word_scores("hey_jarvis", pcm)
    assert "IF" in [op.name for op in joined.operators]
    assert abs(len(got) - len(expected)) <= 1
    assert abs(got[: len(expected)] - expected[: len(got)]).max() <= 0.001 * np.ptp(expected)
