import speechpy

from tests.oracles import assert_preset_matches


def test_preset():
    assert_preset_matches("speechpy", lambda x: speechpy.feature.mfcc(x * 32768, 16000), lengths=[480, 639, 640, 16000])
