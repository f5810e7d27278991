"""Models of formats 3 and 4 and joined models, each with what Python's Extractor gives for the same samples."""

import functools
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyopen_wakeword
import soxr
import tensorflow as tf

from tests.live.models import leaky_sum, projection, weights
from tests.support import converted_by_tensorflow
from tflite_mel import Extractor, Spec, load_audio, preset
from tflite_mel.converters import convert, join
from tflite_mel.converters.joined.trained import converter_for
from tflite_mel.converters.tflite import serializer
from tflite_mel.runtime.model import Model

RATE = 16000
YAMNET = preset("yamnet")
MIRRORED = YAMNET.replace({"frames.padding": "center", "frames.pad_mode": "reflect"})
EMPHASISED = MIRRORED.replace({"waveform.preemphasis": 0.97, "waveform.preemphasis_start": "extrapolated"})
PATCHES = {"patches": {"frames": 6, "hop": 4}}
MULTIPLE = {"multiple": {"of": 700, "least": 1000}}
STEREO_44K, STEREO_48K = {"input_rate": 44100, "channels": 2}, {"input_rate": 48000, "channels": 2}
LABELS = ["one", "zwölf", "三"]
OPEN_WAKE_WORD = Path(pyopen_wakeword.__file__).parent / "models"


def staged(*later: dict, first: tuple[dict, ...] = (), **frames: object) -> Spec:
    spectrum = [{"frames": {"length": 400, "hop": 160, **frames}}, {"fourier": {"n_fft": 512}}]
    return Spec(sample_rate=RATE, stages=[*first, *spectrum, {"mel": {"bands": 24}}, {"log": {"offset": 1e-3}}, *later])


def front_ends() -> Iterator[tuple[str, Model]]:
    mirrored_multiple = staged(first=(MULTIPLE,), padding="center", pad_mode="reflect")
    channels_last = {"output": {"channels": 3, "bands_first": True, "new_axes": [-3]}}
    channels_first = {"output": {"channels": 2, "channels_first": True}}
    cases = {
        "stream-48k": (YAMNET, {"stream": 960, "input_rate": 48000}),
        "stream-44k-stereo-reflect": (MIRRORED, {"stream": 441, **STEREO_44K}),
        "stream-48k-stereo-pcm-deltas": (
            MIRRORED.replace({"deltas": {}}),
            {"stream": 1440, "input_type": "int16", **STEREO_48K},
        ),
        "stream-8k-patches": (YAMNET.replace({**PATCHES, "mel.fmax": 3500}), {"stream": 640, "input_rate": 8000}),
        "stream-22k-fractional-hop": (YAMNET, {"stream": 441, "input_rate": 22050}),
        "stream-three-channels-emphasis": (EMPHASISED, {"stream": 320, "channels": 3}),
        "stream-multiple-stereo": (mirrored_multiple, {"stream": 320, "channels": 2}),
        "stream-multiple-44k": (mirrored_multiple, {"stream": 882, "input_rate": 44100}),
        "stream-channels-last": (staged(channels_last), {"stream": 480}),
        "stream-channels-first-patches": (staged(PATCHES, channels_first), {"stream": 1280}),
        "any-length-44k-stereo": (MIRRORED, STEREO_44K),
        "any-length-multiple-48k": (staged(channels_first, first=(MULTIPLE,)), {"input_rate": 48000}),
        "any-length-later-multiple": (staged({"multiple": {"of": 8}}, channels_last, first=(MULTIPLE,)), {}),
        "any-length-limit": (staged({"limit": {"most": 30}}), {"channels": 2}),
        "any-length-flat": (staged(PATCHES, {"output": {"flatten": True, "new_axes": [-1]}}), {}),
        "fixed-48k-stereo": (YAMNET, {"samples": 20000, **STEREO_48K}),
    }
    return ((name, convert(spec, **options)) for name, (spec, options) in cases.items())


def quantized(dtype: tf.DType, features: np.ndarray) -> bytes:
    """A projection of seven frames, whose scores have both signs."""
    converter = converter_for(lambda x: tf.reshape(x, [1, -1]) @ weights(7 * 64, 3), [(1, 7, 64)])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([features[None, at : at + 7]] for at in range(len(features) - 6))
    ops = tf.lite.OpsSet
    sixteen_bits = ops.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
    converter.target_spec.supported_ops = [sixteen_bits if dtype == tf.int16 else ops.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = dtype
    return converter.convert()


def several_outputs() -> bytes:
    """The first has two rows. The others differ from it in size and type."""

    def classify(x: tf.Tensor) -> list[tf.Tensor]:
        scores = x[:, ::6] @ weights(64, 3)
        return [scores, tf.argmax(scores, -1), x[:, 0] > 0, x * 2]

    model = serializer.unpack(converted_by_tensorflow(classify, [(1, 7, 64)]))
    graph = model.subgraphs[0]
    # The converter shuffles the outputs, but numbers their names in order.
    graph.outputs = sorted(graph.outputs, key=lambda index: graph.tensors[index].name)
    return serializer.serialize(model)


def counting() -> bytes:
    """Returns a network whose scores depend on the low bits of an int32 state, which float32 could not hold."""
    step = 2**24 + 1

    def classify(x: tf.Tensor, count: tf.Tensor) -> list[tf.Tensor]:
        return [x[:, 0] @ weights(64, 3) + tf.cast(count % 4, tf.float32), (count + step) % (8 * step)]

    function = tf.function(classify, input_signature=[tf.TensorSpec((1, 3, 64)), tf.TensorSpec((1, 1), tf.int32)])
    return tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()], function).convert()


def joined_models(features: np.ndarray) -> Iterator[tuple[str, Model]]:
    live, seven_frames = convert(YAMNET, stream=480), convert(YAMNET, samples=1360)
    chain = [projection((1, 7, 64), 5), projection((1, 4, 5), 6), leaky_sum((1, 6), 3)]
    several, unsigned = several_outputs(), quantized(tf.uint8, features)
    loudest_band = converted_by_tensorflow(lambda x: tf.argmax(x[0, 0], output_type=tf.int32), [(1, 7, 64)])
    # The window slides over silence, where the default epsilon would magnify each interpreter's own rounding.
    normalized = YAMNET.replace({"per_clip": {"epsilon": 0.01}})
    per_clip = convert(normalized, samples=4080, **STEREO_48K)
    any_length = convert(YAMNET.replace({"length": {"frames": 7}}), **STEREO_44K)
    yield "stream-chain-44k-stereo", join(convert(YAMNET, stream=1323, **STEREO_44K), chain, labels=LABELS)
    yield "stream-stateful", join(live, leaky_sum((1, 3, 64), 3))
    yield "stream-int32-state", join(live, counting())
    yield "stream-mirrored-start", join(convert(EMPHASISED, stream=160, channels=2), chain[0])
    yield "stream-sliding-window", join(per_clip, chain[0], stream=700)
    yield "stream-several-outputs", join(live, several, labels=LABELS)
    yield "stream-class-index", join(live, loudest_band)
    yield "stream-uint8", join(live, unsigned)
    yield "stream-int8", join(convert(MIRRORED, stream=480, precision="int16x8"), quantized(tf.int8, features))
    yield "stream-int16", join(live, quantized(tf.int16, features))
    yield "fixed-uint8", join(seven_frames, unsigned, labels=LABELS)
    yield "fixed-several-outputs", join(seven_frames, several)
    yield "any-length-chain", join(any_length, [chain[0], projection((1, 5), 3)], labels=LABELS)


def as_recorded(audio: np.ndarray, model: Model) -> np.ndarray:
    """[samples, channels] of PCM. The channels differ, so that one cannot pass for their mean."""
    audio = soxr.resample(audio, RATE, model.input_format.rate)
    channels = [np.roll(audio, -37 * channel) / (1 + channel) for channel in range(model.input_format.channels)]
    return np.rint(np.stack(channels, 1) * 32768).clip(-32768, 32767).astype("<i2")


def clip_lengths(model: Model) -> list[int]:
    """The longest first. Then each way for the resampler's length to round, and the end of a call from both sides."""
    if fixed := model.options.samples:
        return [fixed, max(model.min_samples, fixed // 2)]
    least, call = model.min_samples, model.options.stream or 441
    whole_calls = (least // call + 4) * call
    longest = model.input_format.rate * 3 // 4
    shortest = [1] if model.silence_calls else []
    return [longest, least, least + 1, *(whole_calls + offset for offset in (-2, -1, 0, 1, 2)), *shortest]


def write_case(folder: Path, model: Model, pcm: np.ndarray, lengths: list[int], describe: Callable) -> None:
    folder.mkdir(parents=True)
    model.save(folder / "model.tflite")
    pcm[: lengths[0]].tofile(folder / "audio.s16le")
    extractor, clips = Extractor(model), []
    for samples in lengths:
        result = extractor(pcm[:samples])
        result.astype("<f4").tofile(folder / f"{samples}.values")
        if not model.labels and not model.spec.graph.layout.flatten:
            model.spec.graph.as_matrix(result).astype("<f4").tofile(folder / f"{samples}.table")
        clips.append({"samples": samples, "shape": result.shape})
    if model.silence_calls:
        # Four times over, the clip is longer than any warm-up.
        extractor.stream().push(np.tile(pcm[: lengths[0]], (4, 1))).astype("<f4").tofile(folder / "pushed.values")
    facts = {"sample_rate": extractor.sample_rate, "channels": extractor.channels, "least": model.min_samples}
    (folder / "case.json").write_text(json.dumps({"clips": clips, **facts, **describe(extractor, pcm[: lengths[0]])}))


def describe_features(extractor: Extractor, pcm: np.ndarray) -> dict:
    """The project's tolerance for float32. It is not the wider one for resampling: both sides have the same filter."""
    return {"tolerances": {"db_per_unit": 20 / np.log(10), "within_db": 80, "max": 0.01}}


def describe_scores(extractor: Extractor, pcm: np.ndarray, span: float | None = None) -> dict:
    """The tolerances of `join` itself."""
    scores = extractor.model.outputs[0]
    return {
        "labels": extractor.labels or [],
        "row_size": (1, *scores.shape)[-1],
        "tolerance": (0.03 if scores.scale else 0.001) * float(span or np.ptp(extractor(pcm))),
    }


def write_wake_word(folder: Path, speech: np.ndarray) -> None:
    words = os.environ.get("TFLITE_MEL_WORDS")
    audio = load_audio(Path(words, "alexa.wav"), RATE) if words else speech[: 2 * RATE]
    front_end = convert("openwakeword-input", stream=3840, **STEREO_48K)
    model = join(front_end, [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / "alexa.tflite"])
    pcm = as_recorded(audio, model)
    assert not words or Extractor(model)(pcm).max() > 0.9, "Scores that are all near zero would test nothing."
    write_case(folder, model, pcm, [len(pcm)], functools.partial(describe_scores, span=1))


def write_parity_cases(folder: Path, speech: np.ndarray) -> None:
    """`speech` is at RATE, at full scale 1."""
    # Clips start at the loudest sample, so that a wrong edge shows.
    audio = speech[abs(speech[:-RATE]).argmax() :][:RATE]
    for name, model in front_ends():
        write_case(folder / "features" / name, model, as_recorded(audio, model), clip_lengths(model), describe_features)
    for name, model in joined_models(Extractor(convert(YAMNET))(audio)):
        write_case(folder / "scores" / name, model, as_recorded(audio, model), clip_lengths(model), describe_scores)
    write_wake_word(folder / "scores" / "stream-open-wake-word", speech)
