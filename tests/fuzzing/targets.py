"""The parsers that we wrote. Each target may refuse its bytes with a MelError, and must do nothing worse."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from tests.encoding import Pipe
from tflite_mel import MelError, Spec, presets
from tflite_mel.audio.loader import mono_blocks
from tflite_mel.converters.foreign import portability
from tflite_mel.converters.foreign.audio_input import AudioInput, stated_rate
from tflite_mel.converters.foreign.model import ForeignModel
from tflite_mel.converters.recovery.cut import readings
from tflite_mel.files.features import load_features
from tflite_mel.runtime import support
from tflite_mel.runtime.model import Model
from tflite_mel.spec import text

RELEASED = Path(__file__).parents[1] / "stored" / "released"
SCRATCH = tempfile.TemporaryDirectory()


def model(content):
    loaded = Model(content)
    support.obstacles(loaded)
    return loaded.is_intact, loaded.spec, loaded.timing.steps.count(16000)


def foreign(content):
    """All that `inspect` and `replace` do in their own process, before an interpreter has vouched for the file."""
    loaded = ForeignModel(content)
    with loaded.reading():
        portability.obstacles(loaded)
        audio, rate = AudioInput.of(loaded), stated_rate(loaded) or 16000
        return audio and next(readings(loaded, audio, rate, audio.samples or 3000, exact=False), None)


def wav(content):
    content = b"RIFF" + content[4:8] + b"WAVE" + content[12:]
    with contextlib.suppress(MelError):
        assert all(np.isfinite(block).all() for block in mono_blocks(Pipe(content), "The pipe", 8000))
    assert all(np.isfinite(block).all() for block in mono_blocks(io.BytesIO(content), "a.wav", 8000))


def spec(content):
    (path := Path(SCRATCH.name, "spec.yaml")).write_bytes(content)
    loaded = Spec.load(path)
    assert Spec(**text.parse(text.to_yaml(loaded.to_dict()), source="its own YAML")) == loaded
    return loaded.graph.timing


def features(content):
    (path := Path(SCRATCH.name, "features")).write_bytes(content)
    loaded = load_features(path)
    assert np.isfinite(loaded.values).all()
    assert np.isfinite(loaded.rounding).all()


def _saved(save, *arguments, **options):
    save(content := io.BytesIO(), *arguments, **options)
    return content.getvalue()


def samples_for(target):
    """Sound inputs, for a fuzzer to start from."""
    table = np.linspace(-0.5, 0.5, 24).reshape(12, 2)
    if target is model:
        return [path.read_bytes() for path in RELEASED.parent.glob("**/*.tflite")]
    if target is foreign:
        from tests.foreign.models import small_samples

        return small_samples()
    if target is wav:
        kinds = [("WAV", "PCM_16"), ("WAVEX", "PCM_24"), ("WAV", "FLOAT"), ("WAV", "ULAW"), ("WAV", "IMA_ADPCM")]
        return [_saved(soundfile.write, table, 8000, subtype, format=kind) for kind, subtype in kinds]
    if target is spec:
        files = [text.to_yaml(presets.preset(name).to_dict()).encode() for name in presets.names()]
        return [*files, *(path.read_bytes() for path in RELEASED.parent.glob("*/spec-*"))]
    return [*(_saved(save, table) for save in (np.save, np.savez, np.savez_compressed)), b",0,1\n0,1.5,-2e3\n1,3,4\n"]


TARGETS = {target.__name__: target for target in (model, foreign, wav, spec, features)}
