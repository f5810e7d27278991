import runpy

import pytest

from tests.oracles import assert_preset_matches, installed
from tests.support import LN_POWER

pytestmark = pytest.mark.devices


def test_sensevoice_preset():
    # This one file, since the package's recognisers need more than is installed.
    front_end = runpy.run_path(str(installed("funasr_onnx/utils/frontend.py")))["WavFrontend"](
        lfr_m=7, lfr_n=6, dither=0
    )

    def oracle(audio):
        return front_end.lfr_cmvn(front_end.fbank(audio)[0])[0]

    assert_preset_matches("sensevoice", oracle, lengths=range(400, 2500, 160), db_per_unit=LN_POWER)
