"""`Spec.from_function` on PyTorch code. test_frameworks.py runs this where PyTorch is installed."""

import copy
import inspect

import numpy as np
import pytest
import soundfile
import torch
import torchaudio
from typer.testing import CliRunner

from tests.frameworks import cases, torch_samples
from tests.frameworks.torch_samples import MEL, RATE, REFUSED, SAMPLES
from tests.functions.checks import as_pcm, assert_refused_at_its_comment
from tests.oracles import assert_same
from tests.support import assert_same_in_range, recordings, voice
from tflite_mel import Extractor, MelError, Spec
from tflite_mel.cli import app
from tflite_mel.converters import convert
from tflite_mel.torch import FrontEnd

pytestmark = pytest.mark.filterwarnings("ignore")


def features_of(sample, clip, folder):
    function = copy.deepcopy(sample.function).eval() if hasattr(sample.function, "eval") else sample.function
    if sample.takes == "path":
        soundfile.write(path := folder / "clip.wav", (clip * 32768).astype(np.int16), RATE)
        audio = str(path)
    else:
        audio = clip.copy() if sample.takes == "array" else torch.tensor(clip).view(*[1] * (sample.takes - 1), -1)
    needs_rate = "sample_rate" in inspect.signature(getattr(function, "forward", function)).parameters
    with torch.no_grad():
        return np.asarray(function(audio, *[RATE] * needs_rate), float)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_file_equals_the_function_on_a_recording(name, tmp_path):
    sample = SAMPLES[name]
    spec = Spec.from_function(sample.function, sample_rate=RATE, seconds=sample.seconds)
    assert sample.stages in (None, " ".join(stage.name for stage in spec.stages))
    extractor = Extractor(convert(spec))
    for length in [int(sample.seconds * RATE)] if sample.seconds else [9001, 50000]:
        clip = as_pcm(np.resize(recordings()["speech-2"][RATE:], length))
        assert_same(extractor(clip), features_of(sample, clip, tmp_path), sample.db_per_unit)


@pytest.mark.parametrize("seed", range(12))
def test_random_settings_of_torchaudio(seed):
    random = np.random.default_rng(seed)
    rate, n_fft = int(random.choice([8000, 16000, 22050, 44100])), int(random.choice([256, 400, 511, 1024]))
    if seed % 3:
        transform = torch.nn.Sequential(
            torchaudio.transforms.MelSpectrogram(
                rate,
                n_fft,
                win_length=int(random.integers(n_fft // 2, n_fft + 1)),
                hop_length=int(random.integers(100, 300)),
                f_min=float(random.choice([0, 20, 133.3])),
                n_mels=int(random.integers(20, 129)),
                power=float(random.choice([1, 2])),
                center=bool(random.integers(2)),
                pad_mode=str(random.choice(["reflect", "constant", "replicate"])),
                normalized=bool(random.integers(2)),
                norm=random.choice([None, "slaney"]),
                mel_scale=str(random.choice(["htk", "slaney"])),
            ),
            torchaudio.transforms.AmplitudeToDB(top_db=random.choice([None, 80.0])),
        )
    else:
        options = {"num_mel_bins": int(random.integers(23, 81)), "frame_length": float(random.choice([20, 25, 32]))}
        options |= {"use_energy": bool(random.integers(2)), "snip_edges": bool(random.integers(2))}

        def transform(x):
            return torchaudio.compliance.kaldi.fbank(x[None] * 32768, sample_frequency=rate, **options)

    spec = Spec.from_function(transform, sample_rate=rate)
    clip = as_pcm(recordings(rate)["speech-3"][: 2 * rate])
    assert_same_in_range(Extractor(convert(spec))(clip), transform(torch.tensor(clip)).numpy())


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_at_the_line_that_is_the_cause(name):
    assert_refused_at_its_comment(REFUSED[name], RATE)


def test_a_wrong_trace_is_refused():
    def through_a_lost_view(x):
        x[:4000].mul_(3)
        return torch_samples.log_mel(x)

    with pytest.raises(MelError, match="differ from the trace's"):
        Spec.from_function(through_a_lost_view, sample_rate=RATE)


def test_a_module_and_the_libraries_are_left_as_they_were():
    class WithScratch(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("clip", torch.zeros(1, 8000))
            self.norm = torch.nn.BatchNorm1d(24)

        def forward(self, x):
            self.clip[0] = torch.nn.functional.pad(x, (0, 8000 - len(x)))
            return self.norm(MEL(self.clip))

    module, before = WithScratch(), (type(torch), torch.Tensor, torchaudio.compliance.kaldi.fbank.__code__)
    assert Spec.from_function(module, sample_rate=RATE).shape(5000) == (1, 24, 51)
    assert (type(torch), torch.Tensor, torchaudio.compliance.kaldi.fbank.__code__) == before
    assert (module.training, module.norm.training, type(module.clip)) == (True, True, torch.Tensor)
    assert not module.norm.num_batches_tracked
    assert torch.is_grad_enabled()


MODULES = """
import torch, torchaudio

class LogMel(torch.nn.Module):
    def __init__(self, bands=20):
        super().__init__()
        self.mel = torchaudio.transforms.MelSpectrogram(8000, n_mels=bands)

    def forward(self, x):
        return self.mel(x).log1p()

class Sized(LogMel):
    def __init__(self, bands):
        super().__init__(bands)

wide = LogMel(30)
"""


def test_the_command_takes_a_module_or_its_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text(MODULES)
    for name, bands in {"LogMel": 20, "wide": 30}.items():
        result = CliRunner().invoke(app, f"convert model.py:{name} --sample-rate 8000 -o mel.tflite")
        assert result.exit_code == 0, result.output
        expected = torchaudio.transforms.MelSpectrogram(8000, n_mels=bands)(torch.tensor(voice())).log1p()
        assert_same_in_range(Extractor("mel.tflite")(voice()), expected.numpy())
    result = CliRunner().invoke(app, "convert model.py:Sized --sample-rate 8000 -o mel.tflite")
    assert "front_end = Sized(...)" in result.output + str(result.exception)


def test_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases.run_snippets("functions.md", "torch")


def test_a_function_of_two_channels_gives_several_results():
    def function(x):
        left, right = torch_samples.log_mel(x)
        return {"difference": left - right, "level": x.pow(2).mean(-1), "frames": left.shape[-1]}

    spec, clip = Spec.from_function(function, sample_rate=RATE), np.stack([voice(9001, 0), voice(9001, 1)])
    got, expected = Extractor(convert(spec))(clip), function(torch.tensor(clip))
    assert (spec.channels, list(got), got["frames"]) == (2, list(expected), expected["frames"])
    assert_same_in_range(got["difference"], expected["difference"].numpy())
    np.testing.assert_allclose(got["level"], expected["level"], rtol=1e-4)
    layer = FrontEnd(spec.replace({"results": "difference"}))
    assert_same_in_range(layer(torch.tensor(clip.T)[None])[0].numpy(), expected["difference"].numpy())
