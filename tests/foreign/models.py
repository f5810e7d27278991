"""Seeded models with a front end inside, in the styles that people export, made by the stock converter."""

import random
from dataclasses import dataclass

import librosa
import numpy as np
import scipy.signal
import tensorflow as tf

STYLES = ("rfft", "kapre", "torchlibrosa", "magenta", "one matrix", "audio ops", "branches", "quantized", "flex")


@dataclass(frozen=True)
class Built:
    content: bytes
    rate: int
    samples: int
    #: The same in TensorFlow, on [batch, samples].
    function: object
    n_fft: int
    hop: int


class Maker:
    def __init__(self, seed):
        pick = self.pick = random.Random(seed)
        self.rate, self.n_fft = pick.choice([8000, 16000, 22050, 44100]), pick.choice([128, 256, 512, 1024])
        self.length = pick.choice([self.n_fft, self.n_fft, self.n_fft * 25 // 32])
        self.hop = pick.choice(
            [self.length // 2, self.length // 4, self.n_fft * 5 // 16, pick.randint(30, self.length)]
        )
        self.samples = self.n_fft + self.hop * pick.randint(8, 20) + pick.choice([0, pick.randrange(self.hop)])

    def window(self):
        kind = self.pick.choice(["hann", "hamming", "blackman", ("kaiser", 6.0)])
        return scipy.signal.get_window(kind, self.length, self.pick.random() < 0.7).astype(np.float32)

    def waveform(self):
        steps = [
            lambda x: x,
            lambda x: x,
            lambda x: x * 32768,
            lambda x: tf.concat([x[:, :1], x[:, 1:] - 0.97 * x[:, :-1]], 1),
            lambda x: x / (tf.reduce_max(tf.abs(x), 1, keepdims=True) + 1e-6),
            lambda x: x - tf.reduce_mean(x, 1, keepdims=True),
        ]
        return self.pick.choice(steps)

    def centring(self):
        mode, half = self.pick.choice([None, "CONSTANT", "REFLECT"]), self.n_fft // 2
        return lambda x: tf.pad(x, [(0, 0), (half, half)], mode) if mode else x

    def rfft(self):
        window, centre, pads_end = self.window(), self.centring(), self.pick.random() < 0.3
        power = self.pick.choice([tf.square, lambda x: x**2, lambda x: x])
        return lambda x: power(
            tf.abs(tf.signal.stft(centre(x), self.length, self.hop, self.n_fft, lambda *_, **__: window, pads_end))
        )

    def dft(self, window):
        """[samples, bins] for the real and the imaginary part. People choose either sign for the latter."""
        matrix = np.fft.rfft(np.eye(self.n_fft))[: len(window)] * window[:, None]
        return matrix.real.astype(np.float32), (matrix.imag * self.pick.choice([1, -1])).astype(np.float32)

    def magnitude(self):
        return self.pick.choice([lambda power: power, lambda power: tf.sqrt(power + 1e-12)])

    def kapre(self):
        self.length = self.n_fft
        kernels, padding, root = self.dft(self.window()), self.pick.choice(["SAME", "VALID"]), self.magnitude()

        def spectrum(x):
            real, imaginary = (
                tf.nn.conv2d(tf.reshape(x, [-1, self.samples, 1, 1]), k[:, None, None], (self.hop, 1), padding)
                for k in kernels
            )
            return root(real**2 + imaginary**2)[:, :, 0]

        return spectrum

    def torchlibrosa(self):
        kernels, centre = self.dft(librosa.util.pad_center(self.window(), size=self.n_fft)), self.centring()

        def spectrum(x):
            parts = (
                tf.nn.conv1d(tf.expand_dims(centre(x), -1), k[:, None], self.hop, "VALID") for k in reversed(kernels)
            )
            return sum(tf.transpose(tf.square(tf.transpose(part, [0, 2, 1])), [0, 2, 1]) for part in parts)

        return spectrum

    def magenta(self):
        window, kernels, root = self.window(), self.dft(np.ones(self.n_fft)), self.magnitude()
        before = (self.n_fft - self.length) // 2 * self.pick.randint(0, 1)

        def spectrum(x):
            frames = tf.signal.frame(x, self.length, self.hop) * window
            frames = tf.pad(frames, [(0, 0), (0, 0), (before, self.n_fft - self.length - before)])
            real, imaginary = (tf.tensordot(frames, kernel, 1) for kernel in kernels)
            return root(real * real + imaginary * imaginary)

        return spectrum

    def one_matrix(self):
        is_interleaved, bins = self.pick.random() < 0.5, self.n_fft // 2 + 1
        matrix = np.stack(self.dft(self.window()), 1 + is_interleaved).reshape(self.length, -1)

        def spectrum(x):
            parts = tf.signal.frame(x, self.length, self.hop) @ matrix
            if is_interleaved:
                return tf.reduce_sum(tf.reshape(parts, [-1, parts.shape[1], bins, 2]) ** 2, -1)
            return parts[..., :bins] ** 2 + parts[..., bins:] ** 2

        return spectrum

    def audio_ops(self):
        is_squared, has_mfcc, count = self.pick.random() < 0.7, self.pick.random() < 0.6, self.pick.randint(8, 20)
        compress, top = self.compression(), self.pick.choice([3000.0, self.rate / 2])

        def features(x):
            spectrum = tf.raw_ops.AudioSpectrogram(
                input=tf.transpose(x), window_size=self.length, stride=self.hop, magnitude_squared=is_squared
            )
            sizes = {"upper_frequency_limit": top, "filterbank_channel_count": 20, "dct_coefficient_count": count}
            return (
                tf.raw_ops.Mfcc(spectrogram=spectrum, sample_rate=self.rate, **sizes)
                if has_mfcc
                else compress(spectrum)
            )

        return features

    def bank(self):
        bands, low, high = self.pick.randint(12, self.n_fft // 8), self.pick.choice([0, 60, 125]), self.rate * 0.47
        banks = [
            tf.signal.linear_to_mel_weight_matrix(bands, self.n_fft // 2 + 1, self.rate, low, high).numpy(),
            librosa.filters.mel(sr=self.rate, n_fft=self.n_fft, n_mels=bands, fmin=low).T,
            None,
        ]
        bank = self.pick.choices(banks, [3, 3, 1])[0]
        return lambda x: x if bank is None else tf.tensordot(x, bank, 1)

    def compression(self):
        def decibels(x):
            level = 10 * tf.math.log(tf.maximum(x, 1e-10)) / np.log(10, dtype=np.float32)
            return tf.maximum(level, tf.reduce_max(level, [1, 2], keepdims=True) - 80)

        def standardised(x):
            mean, variance = tf.nn.moments(x := tf.math.log(x + 1e-4), [1, 2], keepdims=True)
            return (x - mean) / (tf.sqrt(variance) + 1e-3)

        def cepstra(x):
            # tf.signal's own DCT takes only sizes that RFFT2D has.
            matrix = tf.signal.dct(np.eye(x.shape[-1], dtype=np.float32), norm="ortho")
            return tf.tensordot(tf.math.log(x + 1e-4), matrix, 1)[..., :10]

        logs = [lambda x: tf.math.log(x + 1e-3), lambda x: tf.math.log1p(100 * x), lambda x: (x + 1e-6) ** 0.3]
        return self.pick.choice([*logs, decibels, standardised, cepstra])

    def features(self, style):
        if style in ("audio ops", "flex"):
            return self.audio_ops()
        if style == "branches":
            first, second, are_joined = self.features("rfft"), self.features("torchlibrosa"), self.pick.random() < 0.5

            def both(x):
                a, b = first(x), second(x)
                frames = min(a.shape[1], b.shape[1])
                return tf.concat([a[:, :frames], b[:, :frames]], -1) if are_joined else [a, b]

            return both
        spectrum = getattr(self, "rfft" if style == "quantized" else style.replace(" ", "_"))()
        waveform, bank, compression = self.waveform(), self.bank(), self.compression()
        return lambda x: compression(bank(spectrum(waveform(x))))


def classified(features):
    """Every feature counts, by its place."""
    scores = 0
    for x in tf.nest.flatten(features):
        random = np.random.default_rng(x.shape[1:].as_list())
        hidden = tf.nn.conv2d(tf.expand_dims(x, -1), random.normal(0, 0.1, (3, 3, 1, 2)).astype(np.float32), 1, "SAME")
        hidden = tf.nn.leaky_relu(hidden) * random.normal(size=hidden.shape[1:]).astype(np.float32)
        flat = tf.reshape(hidden, [tf.shape(hidden)[0], -1, 2])
        scores += tf.reduce_mean(flat, 1) @ random.normal(size=(2, 4)).astype(np.float32)
    return scores


def converted(function, shapes, **settings):
    owner = tf.Module()
    owner.serve = tf.function(function, [tf.TensorSpec(*shape) for shape in shapes], autograph=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([owner.serve.get_concrete_function()], owner)
    for key, value in settings.items():
        setattr(converter.target_spec if key.startswith("supported") else converter, key, value)
    return converter.convert()


def built(seed):
    style, maker = STYLES[seed % len(STYLES)], Maker(seed)
    features, settings = maker.features(style), {"allow_custom_ops": style == "audio ops"}
    if style == "quantized":
        settings |= {"optimizations": [tf.lite.Optimize.DEFAULT], "supported_types": [tf.float16] * (seed % 2)}
    if style == "flex":
        settings["supported_ops"] = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    batch = 1 if style in ("audio ops", "flex") else maker.pick.choice([1, None, None, 2])

    def function(x):
        return {"scores": classified(features(x))}

    content = converted(function, [([batch, maker.samples], tf.float32, "audio")], **settings)
    return Built(content, maker.rate, maker.samples, function, maker.n_fft, maker.hop)


def small_samples():
    """For the fuzzer. They have few weights, so that most damage hits the graph."""

    def with_rfft(x):
        return classified(tf.math.log(tf.abs(tf.signal.stft(x, 16, 8, pad_end=True)) + 1))

    def with_audio_ops(x):
        spectrum = tf.raw_ops.AudioSpectrogram(input=tf.transpose(x), window_size=64, stride=32)
        return tf.raw_ops.Mfcc(spectrogram=spectrum, sample_rate=8000)

    flex = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    return [
        converted(with_rfft, [([None, 128],)]),
        converted(with_audio_ops, [([1, 128],)], allow_custom_ops=True),
        converted(with_audio_ops, [([1, 128],)], supported_ops=flex),
    ]
