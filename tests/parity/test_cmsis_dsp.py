import numpy as np
import pytest
import scipy.signal

from tests.oracles import assert_preset_matches, imported

pytestmark = pytest.mark.devices


def test_preset():
    dsp, tables, f32 = imported("cmsisdsp"), imported("cmsisdsp.mfcc"), imported("cmsisdsp.datatype").F32
    sizes, starts, weights = tables.melFilterMatrix(f32, 64, 8000, 20, 16000, 256)
    dct, window = tables.dctMatrix(f32, 13, 20), scipy.signal.get_window("hamming", 256)
    state = dsp.arm_mfcc_instance_f32()
    assert dsp.arm_mfcc_init_f32(state, 256, 20, 13, dct, starts, sizes, weights, window) == 0

    def oracle(audio):
        frames = audio[: len(audio) // 256 * 256].reshape(-1, 256)
        return [dsp.arm_mfcc_f32(state, frame.copy(), np.zeros(258)) for frame in frames]

    assert_preset_matches("cmsis-dsp", oracle, lengths=[256, 511, 512])
