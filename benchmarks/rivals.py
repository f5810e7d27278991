"""Other ways to compute a log-mel spectrogram, each written to be as fast as it reasonably can be."""

from collections.abc import Callable

import kaldi_native_fbank
import librosa
import numpy as np
import scipy.fft
import tensorflow as tf

from tflite_mel import Spec
from tflite_mel.backends.tensorflow import TensorFlowOps
from tflite_mel.converters.joined.trained import converter_for
from tflite_mel.lowering.slicing import split_frames

OFFSET = 1e-6
Rival = Callable[[np.ndarray], np.ndarray]


def log_mel_spec(window: int, hop: int, n_fft: int, bands: int) -> Spec:
    stages = [{"frames": {"length": window, "hop": hop}}, "window", {"fourier": {"n_fft": n_fft}}]
    return Spec(sample_rate=16000, stages=[*stages, {"mel": {"bands": bands}}, {"log": {"offset": OFFSET}}])


def _constants(spec: Spec) -> tuple[np.ndarray, np.ndarray]:
    """The window and the mel matrix."""
    constants = spec.window.weights(spec.frames.length), spec.mel.matrix(spec.sample_rate, spec.fourier.n_fft)
    return tuple(values.astype(np.float32) for values in constants)


def frames_of(audio: tf.Tensor, spec: Spec) -> tf.Tensor:
    return split_frames(TensorFlowOps(), audio, spec.graph.timing.steps)


def dense_log_mel(frames: tf.Tensor, spec: Spec) -> tf.Tensor:
    """The usual portable recipe: one matrix for the windowed DFT, and a full mel matrix."""
    window, n_fft = _constants(spec)[0], spec.fourier.n_fft
    dft = np.fft.rfft(np.diag(window), n_fft)
    rows = tf.reshape(frames, [-1, len(window)])
    real, imaginary = rows @ dft.real.astype(np.float32), rows @ dft.imag.astype(np.float32)
    return _log_mel(real * real + imaginary * imaginary, spec)


def _log_mel(power: tf.Tensor, spec: Spec) -> tf.Tensor:
    bands = (power if spec.fourier.power == 2 else tf.sqrt(power)) @ _constants(spec)[1]
    return tf.math.log(bands + spec.log.offset)[None]


def dense_model(spec: Spec, samples: int) -> bytes:
    return converter_for(lambda x: dense_log_mel(frames_of(x, spec), spec), [[1, samples]]).convert()


def rfft_model(spec: Spec, samples: int) -> bytes | None:
    """tf.signal.stft, which converts to the builtin RFFT2D. That takes only powers of two."""
    n_fft = spec.fourier.n_fft

    def graph(audio: tf.Tensor) -> tf.Tensor:
        return _log_mel(tf.square(tf.abs(tf.signal.stft(audio[0], spec.frames.length, spec.frames.hop, n_fft))), spec)

    return None if n_fft & (n_fft - 1) else converter_for(graph, [[1, samples]]).convert()


def scipy_by_hand(spec: Spec, threads: int) -> Rival:
    """float32 throughout, with constants made once and no temporary that can be avoided."""
    window, mel = _constants(spec)
    n_fft, hop = spec.fourier.n_fft, spec.frames.hop

    def run(audio: np.ndarray) -> np.ndarray:
        count = 1 + (len(audio) - len(window)) // hop
        frames = np.ndarray((count, len(window)), np.float32, audio, strides=(4 * hop, 4))
        parts = scipy.fft.rfft(frames * window, n_fft, overwrite_x=True, workers=threads).view(np.float32)
        np.square(parts, out=parts)
        bands = (parts[:, ::2] + parts[:, 1::2]) @ mel
        bands += OFFSET
        return np.log(bands, out=bands)

    return run


def with_librosa(spec: Spec) -> Rival:
    sizes = {"n_fft": spec.fourier.n_fft, "win_length": spec.frames.length, "hop_length": spec.frames.hop}
    return lambda audio: np.log(
        librosa.feature.melspectrogram(y=audio, sr=16000, n_mels=spec.mel.bands, center=False, **sizes) + OFFSET
    )


def with_kaldi_native_fbank(spec: Spec) -> Rival:
    options = kaldi_native_fbank.FbankOptions()
    options.mel_opts.num_bins = spec.mel.bands
    frames = options.frame_opts
    frames.dither, frames.frame_length_ms, frames.frame_shift_ms = 0, spec.frames.length / 16, spec.frames.hop / 16
    frames.round_to_power_of_two = spec.fourier.n_fft != spec.frames.length

    def run(audio: np.ndarray) -> np.ndarray:
        fbank = kaldi_native_fbank.OnlineFbank(options)
        fbank.accept_waveform(16000, audio.tolist())
        fbank.input_finished()
        return np.array([fbank.get_frame(index) for index in range(fbank.num_frames_ready)])

    return run
