"""kaldi-native-fbank, called with Kaldi's own option names."""

import kaldi_native_fbank as knf
import numpy as np

# Kaldi's names, and where kaldi-native-fbank keeps each.
RENAMED = {
    "sample_frequency": "frame_opts.samp_freq",
    "frame_length": "frame_opts.frame_length_ms",
    "frame_shift": "frame_opts.frame_shift_ms",
    "preemphasis_coefficient": "frame_opts.preemph_coeff",
    **{
        name: f"frame_opts.{name}"
        for name in ("remove_dc_offset", "window_type", "round_to_power_of_two", "snip_edges")
    },
    "num_mel_bins": "mel_opts.num_bins",
    **{name: f"mel_opts.{name}" for name in ("low_freq", "high_freq")},
}


def kaldi(audio, **arguments):
    options, computer = (
        (knf.MfccOptions(), knf.OnlineMfcc) if "num_ceps" in arguments else (knf.FbankOptions(), knf.OnlineFbank)
    )
    options.frame_opts.dither = 0
    for name, value in arguments.items():
        group, _, field = RENAMED.get(name, name).rpartition(".")
        setattr(getattr(options, group) if group else options, field, value)
    online = computer(options)
    online.accept_waveform(options.frame_opts.samp_freq, (audio * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])
