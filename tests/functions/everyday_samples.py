"""Functions that choose by the audio's values, use complex spectra or describe music. Each stands for its kind."""

import math
from functools import partial

import librosa
import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal
import scipy.stats
import speechpy
from transformers import audio_utils

from tests.functions.samples import RATE, SIZES, log_mel, mel, sample_in

EVERYDAY = {}
everyday = partial(sample_in, EVERYDAY)


def spectrum(y):
    return librosa.stft(y, **SIZES)


def levels(y):
    return librosa.feature.rms(y=y, frame_length=512, hop_length=160)[0]


# Parts of the clip


@everyday("trim waveform frames window fourier mel log output")
def trimmed_and_fitted(y):
    return log_mel(librosa.util.fix_length(librosa.effects.trim(y, top_db=20)[0], size=12000))


@everyday()
def trimmed_and_summed_up(y):
    y, _ = librosa.effects.trim(y, top_db=15)
    cepstra = librosa.feature.mfcc(y=y, sr=RATE, n_mfcc=6, pad_mode="reflect", n_fft=256, hop_length=64, n_mels=20)
    slopes = librosa.feature.delta(cepstra)
    return np.r_[cepstra.mean(1), slopes.std(1), cepstra.max(1), np.median(cepstra, axis=1), len(y) / RATE]


@everyday()
def trimmed_with_frames_padded(y):
    x = librosa.power_to_db(mel(librosa.effects.trim(y, top_db=25)[0]), ref=np.max)
    if x.shape[1] < 120:
        return np.pad(x, ((0, 0), (0, 120 - x.shape[1])))
    return x[:, :120]


@everyday()
def trimmed_and_centred(y):
    y = librosa.effects.trim(y, top_db=25)[0]
    if len(y) > RATE:
        return log_mel(y[(len(y) - RATE) // 2 :][:RATE])
    return log_mel(librosa.util.pad_center(y, size=RATE))


@everyday()
def trimmed_and_repeated(y):
    y = librosa.effects.trim(y, top_db=25)[0]
    return log_mel(np.tile(y, math.ceil(3 * RATE / len(y)))[: 3 * RATE])


@everyday()
def trimmed_to_any_length(y):
    return librosa.feature.delta(log_mel(librosa.effects.trim(y, top_db=15)[0]), width=3)


@everyday()
def noise_gate(y):
    return log_mel(y[np.abs(y) > 0.01]).T


@everyday()
def halves_and_thirds(y):
    x = log_mel(y)
    half = x.shape[1] // 2
    return np.concatenate([part.mean(axis=1) for part in (x[:, :half], x[:, half:], *np.array_split(x, 3, axis=1))])


@everyday()
def trimmed_by_hand(y):
    loud = np.where(np.abs(y) > 0.3 * np.abs(y).max())[0]
    return log_mel(y[loud[0] : loud[-1] + 1]).mean(axis=1)


@everyday()
def pauses_left_out(y):
    parts = [y[start:end] for start, end in librosa.effects.split(y, top_db=20)]
    return log_mel(np.concatenate(parts)).mean(axis=1)


@everyday()
def around_the_loudest_sample(y):
    peak = int(np.argmax(np.abs(y)))
    start, end = max(0, peak - 4000), min(len(y), peak + 4000)
    window = y[start:end]
    if len(window) < 8000:
        window = np.pad(window, (0, 8000 - len(window)))
    return log_mel(window)


@everyday()
def around_the_loudest_frame(y):
    y = librosa.util.fix_length(y, size=2 * RATE)
    start = min(max(levels(y).argmax() * 160 - 4000, 0), len(y) - 8000)
    return log_mel(y[start : start + 8000])


@everyday()
def loud_frames_alone(y):
    x = log_mel(y)
    return x[:, levels(y) >= np.median(levels(y))].mean(axis=1)


@everyday("fit frames window fourier mel log output")
def centre_crop(y):
    if len(y) >= 20000:
        start = (len(y) - 20000) // 2
        return log_mel(y[start : start + 20000])
    missing = 20000 - len(y)
    return log_mel(np.pad(y, (missing // 2, missing - missing // 2)))


@everyday()
def centre_crop_by_halves(y):
    return log_mel(librosa.util.pad_center(y, size=32000) if len(y) < 32000 else y[len(y) // 2 - 16000 :][:32000])


@everyday("fit frames window fourier mel log output")
def last_second(y):
    return log_mel(np.pad(y, (max(0, RATE - len(y)), 0))[-RATE:])


@everyday()
def doubled_until_long_enough(y):
    while len(y) < 3 * RATE:
        y = np.concatenate([y, y])
    return log_mel(y[: 3 * RATE])


@everyday()
def frames_added_one_by_one(y):
    rows = list(log_mel(y).T[:100])
    while len(rows) < 100:
        rows.append(np.zeros(24))
    return np.array(rows)


@everyday()
def zeros_added_one_by_one(y):
    y = y[:4000]
    while len(y) < 4000:
        y = np.append(y, 0)
    return log_mel(y)


@everyday()
def columns_added_one_by_one(y):
    x = log_mel(y)
    while x.shape[1] < 150:
        x = np.append(x, np.zeros((24, 1)), axis=1)
    return x[:, :150]


@everyday()
def backwards_and_faded_in(y):
    return log_mel(librosa.util.fix_length(y[::-1], size=RATE) * np.hanning(RATE))


# Branches and masks


@everyday()
def quieter_if_loud(y):
    if np.abs(y).max() > 0.5:
        y = y / np.abs(y).max()
    elif y.std() < 0.01:
        y = y * 10
    return log_mel(y)


@everyday()
def own_value_for_silence(y):
    x = log_mel(y).mean(axis=1)
    return x if np.abs(y).max() > 0 else np.ones(24)


@everyday()
def too_quiet_to_use(y):
    if np.sqrt(np.mean(y**2)) < 1e-4:
        raise ValueError("too quiet")
    x = log_mel(y)
    return (x - x.mean()) / x.std() if x.std() > 1.5 else x


@everyday()
def gated(y):
    x = librosa.power_to_db(mel(y), ref=np.max)
    x[x < -40] = -80
    return np.where((x > -10) & (levels(y) > 0.01), 0, x)


@everyday()
def counts_and_shares(y):
    level = levels(y)
    crossings = np.sum(np.abs(np.diff(np.sign(y)))) / (2 * len(y))
    loud = level[level > level.mean()]
    shares = np.count_nonzero(level > 0.02) / len(level), np.mean(level < 0.01), len(loud) / len(level)
    return np.array(
        [crossings, *shares, loud.mean() if len(loud) else 0, np.sum(y**2) / 100, level.argmax() / len(level)]
    )


@everyday()
def strongest_frequencies(y):
    magnitudes, frequencies = abs(spectrum(y)), librosa.fft_frequencies(sr=RATE, n_fft=512)
    bins, power = scipy.signal.welch(y, RATE, nperseg=256)
    return np.array([frequencies[magnitudes.argmax(axis=0)].mean(), bins[np.argmax(power)]])


# Order


@everyday()
def percentiles(y):
    x = log_mel(y)
    return np.r_[np.median(x, axis=1), np.percentile(x, [10, 90]), scipy.stats.iqr(x, axis=1), np.median(x, 0).mean()]


@everyday()
def noise_floor_taken_off(y):
    x = log_mel(y)
    return scipy.ndimage.median_filter(x - np.median(x, axis=1, keepdims=True), size=(1, 5))


@everyday()
def row_of_statistics(y):
    row = []
    for band in log_mel(y)[:3]:
        row += [float(np.mean(band)), float(scipy.stats.skew(band)), math.sqrt(np.var(band)), float(np.ptp(band))]
    return row


@everyday()
def entropies_and_slopes(y):
    x = mel(y) + 1e-6
    slopes = np.polyfit(np.arange(x.shape[1]), np.log(x).T, 1)[0]
    return np.r_[
        scipy.stats.entropy(x).mean(), slopes, np.gradient(np.log(x), axis=1).std(axis=1), np.cov(np.log(x[:3])).ravel()
    ]


@everyday()
def loop_with_short_last_frames(y):
    energy = np.array([np.sum(np.abs(y[i : i + 512] ** 2)) for i in range(0, len(y), 256)])
    level = np.array([np.sqrt(np.mean(y[i : i + 512] ** 2)) for i in range(0, len(y), 256)])
    return np.stack([energy / 20, level])


@everyday()
def loop_that_pads_its_last_frames(y):
    rows = []
    for start in range(0, len(y), 300):
        frame = y[start : start + 512]
        if len(frame) < 512:
            frame = np.append(frame, np.zeros(512 - len(frame)))
        rows.append(np.abs(np.fft.rfft(frame * np.hanning(512)))[:64])
    return np.log(np.array(rows) + 1e-2)


@everyday()
def histogram_and_rolloff(y):
    bins, power = scipy.signal.welch(y, RATE, nperseg=512)
    sums = np.cumsum(power)
    edges = bins[np.where(sums >= 0.85 * sums[-1])[0][0]], bins[np.searchsorted(sums, sums[-1] / 2)]
    return np.r_[np.histogram(y, bins=6)[0] / len(y), np.array(edges) / RATE, librosa.zero_crossings(y).mean()]


@everyday()
def padded_with_the_minimum(y):
    x = log_mel(y)
    return np.pad(x, ((0, 0), (0, max(0, 200 - x.shape[1]))), mode="minimum")[:, :200]


@everyday()
def padded_with_a_full_array(y):
    x = log_mel(y)
    if x.shape[1] >= 150:
        return x[:, :150]
    return np.concatenate([x, np.full((24, 150 - x.shape[1]), x.min())], axis=1)


@everyday()
def mean_by_pythons_sum(y):
    levels = [np.sqrt(np.mean(y[number * 160 : (number + 1) * 160] ** 2)) for number in range(len(y) // 160)]
    return np.array([sum(levels) / len(levels), max(levels)])


@everyday()
def stretched_by_interpolation(y):
    level = levels(y)
    return np.interp(np.linspace(0, len(level) - 1, 50), np.arange(len(level)), level)


# Music


@everyday()
def pitch_by_yin(y):
    return librosa.yin(y, fmin=80, fmax=400, sr=RATE, frame_length=1024)


@everyday("frames window fourier chroma output")
def chroma_with_its_own_tuning(y):
    return librosa.feature.chroma_stft(y=y, sr=RATE)


@everyday()
def chroma_at_a_forgotten_rate(y):
    return librosa.feature.chroma_stft(S=abs(librosa.stft(y))).mean(axis=1)


@everyday()
def constant_q_chroma(y):
    return librosa.feature.chroma_cqt(y=y, sr=RATE)


@everyday()
def smoothed_chroma(y):
    return librosa.feature.chroma_cens(y=y, sr=RATE)


@everyday()
def tonnetz_of_the_harmonic_part(y):
    return librosa.feature.tonnetz(y=librosa.effects.harmonic(y), sr=RATE).mean(axis=1)


@everyday()
def harmonic_and_percussive(y):
    parts = librosa.decompose.hpss(spectrum(y), kernel_size=(9, 5), margin=(1, 2))
    return np.log(np.stack([librosa.feature.melspectrogram(S=abs(x) ** 2, sr=RATE, n_mels=12) for x in parts]) + 1e-4)


@everyday()
def onsets(y):
    return librosa.onset.onset_strength(y=y, sr=RATE)


@everyday()
def tempo_and_onsets(y):
    tempo, _ = librosa.beat.beat_track(y=y, sr=RATE)
    return np.r_[tempo, librosa.feature.tempogram(y=y, sr=RATE, win_length=32).mean(axis=1)]


@everyday()
def pitch_statistics(y):
    pitches, magnitudes = librosa.piptrack(y=y, sr=RATE, **SIZES)
    found = pitches[pitches > 0]
    strongest = pitches[magnitudes.argmax(axis=0), np.arange(pitches.shape[1])]
    if len(found) == 0:
        return np.zeros(5)
    return np.array([found.mean(), found.std(), np.median(found), found.min(), strongest.mean()])


@everyday()
def pitch_of_each_frame(y):
    pitches, magnitudes = librosa.piptrack(y=y, sr=RATE, fmin=70, fmax=400)
    found = [pitches[magnitudes[:, frame].argmax(), frame] for frame in range(pitches.shape[1])]
    return np.array([np.mean(found), np.max(found), 100 * librosa.pitch_tuning(pitches)])


# Complex spectra


@everyday()
def parts_of_long_frames(y):
    z = librosa.stft(y, n_fft=1024, win_length=800)
    return np.stack([z.real, z.imag])


@everyday()
def phase(y):
    return np.angle(spectrum(y))[:40]


@everyday()
def autocorrelation(y):
    frames = librosa.util.frame(y, frame_length=400, hop_length=200).T
    z = np.fft.fft(frames, 1024)
    return np.fft.ifft(z * z.conj()).real[:, :50]


@everyday()
def correlation_of_neighbours(y):
    z = spectrum(y)
    cross = z[:, 1:] * np.conj(z[:, :-1])
    return np.fft.irfft(cross / (abs(cross) + 1e-3), axis=0)[:30]


@everyday()
def correlation_in_a_loop(y):
    frames = [y[start : start + 200] for start in range(0, len(y) - 199, 400)]
    return np.array([np.correlate(frame, frame, "full")[199:260] for frame in frames])


@everyday()
def cepstrum(y):
    return scipy.fft.irfft(np.log(abs(spectrum(y)) + 1e-3), axis=0)[:20]


@everyday(seconds=1)
def envelope(y):
    return log_mel(np.abs(scipy.signal.hilbert(y)))


@everyday(seconds=3)
def spectrum_of_the_whole_clip(y):
    magnitudes, frequencies = np.abs(np.fft.rfft(y)), np.fft.rfftfreq(len(y), 1 / RATE)
    centre = np.sum(frequencies * magnitudes) / np.sum(magnitudes)
    return np.array(
        [centre, magnitudes[(frequencies > 100) & (frequencies < 900)].sum(), frequencies[magnitudes.argmax()]]
    )


# Other libraries


@everyday("frames window fourier mel db output")
def by_transformers(y):
    bank = audio_utils.mel_filter_bank(201, 40, 0, 8000, RATE, "slaney", "slaney")
    window = audio_utils.window_function(400, "hann")
    return audio_utils.spectrogram(y, window, 400, 160, power=2.0, mel_filters=bank, log_mel="dB", db_range=80)


@everyday()
def by_speechpy(y):
    return speechpy.processing.cmvn(speechpy.feature.mfcc(y, RATE))
