"""A microWakeWord `.json` file, which names a model and gives its label and its detector's settings."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tflite_mel.errors import MelError
from tflite_mel.files.access import read_bytes
from tflite_mel.files.text import decode_text

_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class WakeWordFile:
    """What such a file says."""

    model: Path
    label: str
    threshold: float
    smooth: int


def wake_word_file(source: Any) -> WakeWordFile | None:
    """Reads `source` if it is the path of a .json file, and otherwise returns None."""
    if not isinstance(source, str | os.PathLike) or (path := Path(source)).suffix.lower() != ".json":
        return None
    text = decode_text(read_bytes(path, limit=_MAX_BYTES), str(path))
    try:
        keys = json.loads(text)
        micro = keys["micro"]
        # Version 1 of the format has the second name.
        smooth = micro.get("sliding_window_average_size") or micro["sliding_window_size"]
        # It may be an address. Only a file beside this one is ever read.
        found = WakeWordFile(
            path.with_name(keys["model"].rpartition("/")[2]),
            keys["wake_word"].strip(),
            micro["probability_cutoff"],
            smooth,
        )
    except KeyError as key:
        raise MelError(f"{path} is not a microWakeWord file: it has no {key}. Give the .tflite file.") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise MelError(f"{path} is not a microWakeWord file: {error}. Give the .tflite file.") from None
    if not found.model.is_file():
        raise MelError(f"{path} names the model {found.model.name}. Put that file beside it.")
    return found
