"""Greedy transcription by openai/whisper-tiny, in NumPy, so that the tests need no torch."""

import numpy as np
import scipy.special
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

_HEADS, _LAYERS, _MOST_TOKENS = 6, 4, 100
_PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def _gelu(x):
    return x * scipy.special.ndtr(x)


class WhisperTiny:
    def __init__(self):
        weights = load_file(hf_hub_download("openai/whisper-tiny", "model.safetensors"))
        self._weights = {name.removeprefix("model."): values for name, values in weights.items()}
        self._tokenizer = Tokenizer.from_file(hf_hub_download("openai/whisper-tiny", "tokenizer.json"))

    def transcribe(self, features):
        """From [80, 3000]."""
        encoded = self._encode(features.T)
        audio = [self._keys_and_values(f"decoder.layers.{n}.encoder_attn", encoded) for n in range(_LAYERS)]
        tokens, end = [*map(self._tokenizer.token_to_id, _PROMPT)], self._tokenizer.token_to_id("<|endoftext|>")
        while tokens[-1] != end and len(tokens) < _MOST_TOKENS:
            tokens.append(int(self._next_scores(tokens, audio)[: end + 1].argmax()))
        return self._tokenizer.decode(tokens).strip()

    def _encode(self, x):
        for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(1, 1), (0, 0)]), 3, 0)[::stride]
            x = _gelu(self._dense(name, windows.reshape(len(windows), -1)))
        x = x + self._weights["encoder.embed_positions.weight"]
        for n in range(_LAYERS):
            x = self._layer(f"encoder.layers.{n}", x)
        return self._norm("encoder.layer_norm", x)

    def _next_scores(self, tokens, audio):
        embeddings = self._weights["decoder.embed_tokens.weight"]
        x = embeddings[tokens] + self._weights["decoder.embed_positions.weight"][: len(tokens)]
        for n in range(_LAYERS):
            x = self._layer(f"decoder.layers.{n}", x, audio[n])
        return embeddings @ self._norm("decoder.layer_norm", x[-1])

    def _layer(self, name, x, audio=None):
        normed = self._norm(f"{name}.self_attn_layer_norm", x)
        mask = np.triu(np.full((len(x), len(x)), -np.inf, np.float32), 1) if audio else 0
        x = x + self._attend(f"{name}.self_attn", normed, *self._keys_and_values(f"{name}.self_attn", normed), mask)
        if audio:
            x = x + self._attend(f"{name}.encoder_attn", self._norm(f"{name}.encoder_attn_layer_norm", x), *audio, 0)
        hidden = _gelu(self._dense(f"{name}.fc1", self._norm(f"{name}.final_layer_norm", x)))
        return x + self._dense(f"{name}.fc2", hidden)

    def _attend(self, name, x, keys, values, mask):
        scores = self._heads(f"{name}.q_proj", x) @ keys.swapaxes(1, 2) * keys.shape[2] ** -0.5 + mask
        mixed = scipy.special.softmax(scores, 2) @ values
        return self._dense(f"{name}.out_proj", mixed.swapaxes(0, 1).reshape(x.shape))

    def _keys_and_values(self, name, x):
        return self._heads(f"{name}.k_proj", x), self._heads(f"{name}.v_proj", x)

    def _heads(self, name, x):
        return self._dense(name, x).reshape(len(x), _HEADS, -1).swapaxes(0, 1)

    def _dense(self, name, x):
        matrix = self._weights[f"{name}.weight"]
        return x @ matrix.reshape(len(matrix), -1).T + self._weights.get(f"{name}.bias", 0)

    def _norm(self, name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
