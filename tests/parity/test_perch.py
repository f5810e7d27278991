import numpy as np
import pytest

from tests.support import DATA, LN_MAGNITUDE, assert_same_levels, model
from tflite_mel import Extractor, preset


# The preset's own floor hides most values, so Perch's code was also run with a lower one.
@pytest.mark.parametrize(("changes", "floor"), [({}, "0.01"), ({"log.floor": 1e-5}, "1e-05")])
def test_the_preset_equals_what_perchs_own_code_gave(changes, floor):
    """tests/stored/originals.md says how. The clip has sound at both ends, where the padding shows."""
    speech = np.load(DATA / "originals.npz")["audio"]
    clip = np.concatenate([speech[:4001], np.zeros(160000 - 8001, np.int16), speech[4001:8001]])
    expected = np.load(DATA / "perch.npz")[floor]
    assert_same_levels(Extractor(model(preset("perch").replace(changes)))(clip), expected, 10 * LN_MAGNITUDE)
