"""Functions that filter and resample, as people write them, each with what is expected of its Spec."""

from functools import partial

import librosa
import numpy as np
from scipy import ndimage, signal

from tests.functions.samples import RATE, log_mel, sample_in

SAMPLES, REFUSED = {}, {}
HEART = signal.butter(4, [25, 400], "bandpass", fs=RATE, output="sos")
LOW_PASS = signal.butter(5, 2500, fs=RATE)
UNEVEN = np.array([0.1, 0.5, 0.3, -0.2])
LOG_MEL = "frames window fourier mel log output"
sample = partial(sample_in, SAMPLES)


def refused(function):
    REFUSED[function.__name__] = function
    return function


def log_mel_at(y, rate):
    return np.log(librosa.feature.melspectrogram(y=y, sr=rate, n_fft=256, hop_length=100, n_mels=20) + 1e-6)


# Recursive filters


@sample(f"biquad {LOG_MEL}")
def heart_sounds(y):
    return log_mel(signal.sosfilt(HEART, y))


@sample(f"biquad biquad {LOG_MEL}")
def hum_and_rumble_removed(y):
    return log_mel(
        signal.lfilter(*signal.butter(6, 100, "highpass", fs=RATE), signal.lfilter(*signal.iirnotch(50, 30, RATE), y))
    )


@sample(f"biquad biquad {LOG_MEL}")
def started_from_the_first_sample(y):
    y, _ = signal.lfilter(*LOW_PASS, y + 0, zi=signal.lfilter_zi(*LOW_PASS) * y[0])
    return log_mel(signal.sosfilt(HEART, y, zi=y[0] * signal.sosfilt_zi(HEART))[0])


@sample()
def started_from_one(y):
    b, a = [0, 0.2, 0.1, 0.05], [2, -1.2, 0.3]
    return log_mel(signal.lfilter(b, a, y, zi=signal.lfilter_zi(b, a))[0])


@sample(f"deemphasis {LOG_MEL}")
def deemphasised(y):
    return log_mel(librosa.effects.deemphasis(y, coef=0.9))


@sample(f"zero_phase zero_phase {LOG_MEL}")
def both_ways(y):
    return log_mel(signal.sosfiltfilt(HEART, signal.filtfilt(*LOW_PASS, y, padtype="even", padlen=150)))


@sample()
def both_ways_with_other_edges(y):
    y = signal.filtfilt(signal.firwin(31, 0.4), 1, y)
    y = signal.filtfilt(UNEVEN, [1], y, padtype=None)
    return log_mel(signal.sosfiltfilt(signal.butter(3, 0.01, "highpass", output="sos"), y, padtype="constant"))


@sample()
def recursive_along_frames(y):
    rasta = signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.94], log_mel(y), axis=1)
    return np.vstack(
        [rasta, signal.filtfilt(*signal.butter(2, 0.2), log_mel(y)), signal.lfilter([0.5], [1, -0.5], log_mel(y), 0)]
    )


# Filters with no feedback


@sample(f"fir fir fir {LOG_MEL}")
def convolved(y):
    y = np.convolve(np.convolve(y, signal.firwin(64, 0.5), "same"), UNEVEN)
    return log_mel(np.correlate(y, UNEVEN))


@sample()
def convolved_by_scipy(y):
    y = signal.fftconvolve(signal.correlate(y, UNEVEN, "same"), signal.firwin(301, 0.05, pass_zero=False), "same")
    return log_mel(signal.lfilter(UNEVEN, 2, signal.convolve(UNEVEN, y, "valid")))


@sample()
def moving_average_of_each_row(y):
    return np.array([np.convolve(row, np.ones(50) / 50, mode="same") for row in log_mel(y)[:5]])


@sample()
def smoothed_picture(y):
    level = ndimage.uniform_filter(ndimage.gaussian_filter(log_mel(y), (1, 2)), (2, 4), mode="nearest")
    level = ndimage.gaussian_filter1d(
        ndimage.uniform_filter1d(level, 5, mode="constant", cval=-3), 1.5, 0, mode="mirror"
    )
    return ndimage.convolve1d(level, UNEVEN, origin=-1)


@sample()
def kernels_of_two_axes(y):
    kernel = np.array([[1, 2, 0, -1], [0.5, -1, 1, 0]])
    return np.vstack([signal.convolve2d(log_mel(y), kernel, "same", "symm"), ndimage.convolve(log_mel(y), kernel)])


@sample()
def fitted_polynomials(y):
    level = log_mel(signal.savgol_filter(y, 11, 3))
    slopes = signal.savgol_filter(level, 9, 2, deriv=1, delta=0.5)
    return np.vstack(
        [slopes, signal.savgol_filter(level, 5, 2, axis=0), signal.savgol_filter(level, 6, 2, mode="nearest")]
    )


@sample()
def detrended(y):
    level = log_mel(signal.detrend(y))
    return np.vstack([signal.detrend(level), signal.detrend(level, axis=0), signal.detrend(level, type="constant")])


# Resampling


@sample(f"resample {LOG_MEL}")
def at_a_quarter_of_the_rate(y):
    return log_mel_at(librosa.resample(y, orig_sr=RATE, target_sr=4000), 4000)


@sample(f"resample {LOG_MEL}")
def at_librosas_rate(y):
    return log_mel_at(librosa.resample(y, orig_sr=RATE, target_sr=22050), 22050)


@sample(takes_path=True)
def loaded_and_then_resampled(path):
    y, rate = librosa.load(path, sr=RATE)
    y = librosa.resample(y, orig_sr=rate, target_sr=6000, res_type="polyphase", scale=True)
    return log_mel_at(librosa.util.fix_length(y, size=12000), 6000)


@sample()
def polyphase(y):
    return log_mel_at(signal.resample_poly(signal.resample_poly(y, 3, 2, window="hamming"), 1, 3, padtype="mean"), 8000)


@sample()
def decimated(y):
    return log_mel_at(signal.decimate(signal.decimate(y, 2), 2, ftype="fir"), 4000)


@refused
def integrated(y):
    return log_mel(signal.lfilter([1], [1, -1], y))  # unstable or rings too long


@refused
def from_a_state_of_its_own(y):
    return log_mel(signal.lfilter(*LOW_PASS, y, zi=np.ones(5))[0])  # lfilter_zi


@refused
def gustafssons_edges(y):
    return log_mel(signal.filtfilt(*LOW_PASS, y, method="gust"))  # method='pad'


@refused
def another_resampler(y):
    return log_mel(librosa.resample(y, orig_sr=RATE, target_sr=8000, res_type="kaiser_fast"))  # res_type='soxr_hq'
