"""Models with a detector, and recordings whose events are known. The Kotlin and JavaScript modules must find those.

The wake words need TFLITE_MEL_WORDS, a folder of spoken words. Their weights come from installed packages.
"""

import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from tests.live.models import MICRO_WAKE_WORD, OPEN_WAKE_WORD
from tests.support import model
from tflite_mel import Extractor, load_audio
from tflite_mel.converters import join
from tflite_mel.converters.joined.trained import converter_for
from tflite_mel.runtime.model import Model

from ..keywords.measure import as_pcm, white_noise

RATE = 16000
TONE_LABELS = ["low", "high", "silence"]


def tones() -> np.ndarray:
    """Returns PCM of a low, a high and a low tone. The first starts the recording, and the last ends it."""
    time = np.arange(RATE * 2 // 5) / RATE
    low, high, pause = (0.5 * np.sin(2 * np.pi * hz * time) for hz in (300, 5000, 0))
    audio = np.concatenate([low, pause, high, pause, low])
    return as_pcm(audio + white_noise(len(audio), -70))


def tone_classifier(is_quantized: bool) -> bytes:
    """Returns a network that scores seven log-mel frames by their loudest low band and their loudest high band."""

    def classify(x: tf.Tensor) -> tf.Tensor:
        halves = tf.reduce_max(tf.reshape(tf.reduce_mean(x, 1), [1, 2, 32]), 2)
        return tf.nn.softmax(tf.pad(halves, [(0, 0), (0, 1)]))

    converter = converter_for(classify, [(1, 7, 64)])
    if is_quantized:
        features = Extractor(model("yamnet"))(tones())
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([features[None, at : at + 7]] for at in range(len(features) - 6))
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def tone_model(labels: list[str] = TONE_LABELS, *, is_integer: bool = False) -> Model:
    front_end = model("yamnet", stream=480, precision="int16x8" if is_integer else "float32")
    return join(front_end, tone_classifier(is_integer), labels=labels, threshold=0.8, smooth=3)


def two_wake_words(words: Path, speech: np.ndarray) -> np.ndarray:
    """Returns PCM in which "hey mycroft" comes twice, among read speech and other spoken words."""
    said = {name: load_audio(words / f"{name}.wav", RATE) for name in ("hey_mycroft", "alexa", "yes")}
    first, second = np.array_split(speech / 2, 2)
    audio = np.concatenate([first, said["hey_mycroft"], said["alexa"], second, said["hey_mycroft"] / 2, said["yes"]])
    return as_pcm(audio + white_noise(len(audio), -70))


def event_cases(speech: np.ndarray) -> Iterator[tuple[str, Model, np.ndarray, list[str]]]:
    """Yields each case's name, its model, its recording, and the labels of the events in that."""
    yield "tones", tone_model(), tones(), ["low", "high", "low"]
    yield "tones-integer", tone_model(is_integer=True), tones(), ["low", "high", "low"]
    unlabelled = join(model("yamnet", stream=480), tone_classifier(False), threshold=0.8, smooth=3)
    # With no label to name the background, that class is reported too. It is already heard as the recording starts.
    yield "tones-unlabelled", unlabelled, tones(), ["0", "2", "1", "2", "0", "2"]
    if words := os.environ.get("TFLITE_MEL_WORDS"):
        pcm = two_wake_words(Path(words), speech)
        micro = join(model("micro-wake-word", stream=480), MICRO_WAKE_WORD / "hey_mycroft.json")
        yield "micro-wake-word", micro, pcm, ["Hey Mycroft"] * 2
        networks = [OPEN_WAKE_WORD / "embedding_model.tflite", OPEN_WAKE_WORD / "hey_mycroft.tflite"]
        chain = join(model("openwakeword-input", stream=1280), networks, labels=["mycroft"], threshold=0.5, smooth=1)
        yield "open-wake-word", chain, pcm, ["mycroft"] * 2


def tolerances(joined: Model) -> dict[str, float]:
    """Returns how far an event's fields may be from Python's.

    Interpreters round int8 in different ways, which can move a quantized score across the threshold by one call.
    """
    is_quantized = bool(joined.outputs[0].scale)
    seconds = 1e-9 + is_quantized * joined.options.stream / RATE
    return {"seconds": seconds, "end": seconds, "score": 0.03 if is_quantized else 0.001}


def write_event_cases(folder: Path, speech: np.ndarray) -> None:
    for name, joined, pcm, labels in event_cases(speech):
        (folder / name).mkdir(parents=True)
        joined.save(folder / name / "model.tflite")
        pcm.astype("<i2").tofile(folder / name / "audio.s16le")
        (unprimed := Extractor(joined).stream()).push(pcm)
        facts = {
            "labels": labels,
            "detector": dataclasses.asdict(joined.detector),
            "events": [dataclasses.asdict(event) for event in Extractor(joined).events(pcm)],
            "unprimed": [dataclasses.asdict(event) for event in unprimed.events()],
            "tolerances": tolerances(joined),
        }
        (folder / name / "case.json").write_text(json.dumps(facts))
