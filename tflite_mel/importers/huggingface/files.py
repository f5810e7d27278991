"""Finding a feature extractor's keys in a checkpoint's files, where transformers looks for them."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.files.access import read_bytes
from tflite_mel.files.text import decode_text

_MAX_BYTES = 4_000_000
TYPE_KEY = "feature_extractor_type"
_OWN_FILE, _PROCESSOR_FILE, _MODEL_FILE = "preprocessor_config.json", "processor_config.json", "config.json"
_NESTS = ("feature_extractor", "audio_processor")
_TELLING_KEYS = {TYPE_KEY, *_NESTS, "feature_size", "processor_class", "image_processor_type", "model_type"}
_TYPE_ENTRY = re.compile(rf"^[^#\n]*{TYPE_KEY}[\"']?\s*:", re.MULTILINE)
_SPEC_KEYS = {"stages", "frames"}


def is_config(content: bytes, path: Path) -> bool:
    """Returns whether a file is one of Hugging Face's, and not a Spec."""
    try:
        keys = _parse(content, path).keys()
    except MelError:
        # YAML takes some broken JSON, such as a trailing comma, and a Spec's errors about these keys would mislead.
        return path.name in (_OWN_FILE, _PROCESSOR_FILE) or bool(_TYPE_ENTRY.search(decode_text(content, str(path))))
    return not keys & _SPEC_KEYS and (bool(keys & _TELLING_KEYS) or path.name in (_OWN_FILE, _PROCESSOR_FILE))


def _parse(content: bytes, path: Path) -> dict[str, Any]:
    if content.startswith(b"version https://git-lfs"):
        raise MelError(f"{path} is only a pointer of Git LFS. Fetch the file itself, with: git lfs pull")
    # Not as YAML, which takes 1e-05 for a word, and needs seconds for a stored filterbank.
    text = decode_text(content, str(path))
    try:
        keys = json.loads(text)
    except json.JSONDecodeError as error:
        raise MelError(f"{path} is not valid JSON at line {error.lineno}: {error.msg.lower()}.") from None
    except (ValueError, RecursionError):
        raise MelError(f"{path} is not JSON text.") from None
    if not isinstance(keys, dict):
        raise MelError(f"{path} should hold a feature extractor's keys and values.")
    return keys


def _read(path: Path) -> dict[str, Any]:
    return _parse(read_bytes(path, limit=_MAX_BYTES), path)


def nested(keys: dict[str, Any]) -> dict[str, Any] | None:
    """Returns the extractor's keys, if these are those of a processor that holds one."""
    return next((keys[name] for name in _NESTS if isinstance(keys.get(name), dict)), None)


def find(path: Path) -> Path:
    """Returns `path` if it is a file, or else the file in that folder that transformers would read."""
    if not path.is_dir():
        return path
    if (path / _PROCESSOR_FILE).is_file() and nested(_read(path / _PROCESSOR_FILE)):
        return path / _PROCESSOR_FILE
    if (path / _OWN_FILE).is_file():
        return path / _OWN_FILE
    raise MelError(f"Cannot read {path}: it is a folder with no {_OWN_FILE}. Give a file, or a checkpoint's folder.")


def extractor_keys(path: Path, content: bytes | None = None) -> dict[str, Any]:
    """Returns the extractor's keys from its own file or its processor's, whose `content` may have been read."""
    keys = _read(path) if content is None else _parse(content, path)
    if inner := nested(keys):
        return inner
    if (path.name == _PROCESSOR_FILE or "model_type" in keys) and not keys.keys() & {TYPE_KEY, "feature_size"}:
        raise MelError(f"{path} holds no feature extractor. Give the checkpoint's {_OWN_FILE}, or its folder.")
    return keys


def model_keys(path: Path) -> dict[str, Any]:
    """Returns the keys of any model's config beside this file. An old checkpoint names its class only there."""
    with suppress(MelError):
        return _read(path.with_name(_MODEL_FILE))
    return {}
