import random

import numpy as np
import pytest

from tests.kaldi import kaldi
from tests.oracles import assert_preset_matches
from tests.support import LN_MAGNITUDE, LN_POWER, assert_same_in_range, assert_same_levels, model, recordings, voice
from tflite_mel import Extractor, Spec, preset
from tflite_mel.converters import convert


def test_fbank_preset():
    for audio in recordings().values():
        assert_same_levels(Extractor(model("kaldi-fbank"))(audio), kaldi(audio, num_mel_bins=80), LN_POWER)


def test_mfcc_preset():
    for audio in recordings().values():
        assert_same_in_range(Extractor(model("kaldi-mfcc"))(audio), kaldi(audio, num_ceps=13))


def test_zipformer_preset():
    def oracle(audio):
        return kaldi(audio / 32768, num_mel_bins=80, high_freq=-400, snip_edges=False)

    assert_preset_matches("zipformer", oracle, lengths=[239, 240, 399, 400, 16079, 16080], db_per_unit=LN_POWER)


def test_wespeaker_preset():
    def oracle(audio):
        logs = kaldi(audio, num_mel_bins=80, window_type="hamming")
        return logs - logs.mean(0)

    assert_preset_matches("wespeaker", oracle, lengths=[560, 719, 16000])


def test_the_presets_are_kaldis_defaults():
    assert Spec.from_kaldi(num_mel_bins=80) == preset("kaldi-fbank")
    assert Spec.from_kaldi(channel=-1, min_duration=0.0, vtln_low=100.0, vtln_high=-500.0) == Spec.from_kaldi()
    assert Spec.from_kaldi(num_ceps=13) == preset("kaldi-mfcc")


@pytest.mark.parametrize("seed", range(24))
def test_random_arguments(seed):
    pick = random.Random(seed)
    arguments = {
        "sample_frequency": pick.choice([8000, 16000, 22050, 44100]),
        "frame_length": pick.choice([20, 25, 32]),
        "frame_shift": pick.choice([10, 12.5, 40]),
        "preemphasis_coefficient": pick.choice([0, 0.97]),
        "remove_dc_offset": pick.random() < 0.5,
        "window_type": pick.choice(["povey", "hamming", "hanning", "rectangular", "sine", "blackman"]),
        "snip_edges": pick.random() < 0.5,
        "num_mel_bins": pick.choice([23, 40]),
        "low_freq": pick.choice([20, 100]),
        "high_freq": pick.choice([0, -400, 3500]),
        "use_energy": pick.random() < 0.5,
        "raw_energy": pick.random() < 0.5,
        "energy_floor": pick.choice([0, 1e7]),
    }
    arguments["round_to_power_of_two"] = arguments["sample_frequency"] > 16000 or pick.random() < 0.5
    is_mfcc = seed % 2
    arguments |= {"num_ceps": 13, "cepstral_lifter": pick.choice([0, 22])} if is_mfcc else {"use_power": seed % 4 == 0}
    audio = voice(pick.randint(3000, 9000), seed) + np.float32(0.01)
    got, expected = Extractor(convert(Spec.from_kaldi(**arguments)))(audio), kaldi(audio, **arguments)
    if is_mfcc:
        assert_same_in_range(got, expected)
    else:
        assert_same_levels(got, expected, LN_POWER if arguments["use_power"] else LN_MAGNITUDE)
