"""The keys of a config that are not its class's arguments."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tflite_mel.importers.huggingface.config import Config, plain
from tflite_mel.importers.huggingface.files import TYPE_KEY
from tflite_mel.language.stage_list import StageList
from tflite_mel.stages.mel import Mel

_BOOKKEEPING = {TYPE_KEY, "processor_class", "auto_map", "return_attention_mask", "transformers_version"}
# A model that also sees once kept its image processor in the same file.
_IMAGE_KEYS = """
    crop_size data_format default_to_square device disable_grouping do_center_crop do_convert_rgb do_normalize do_pad
    do_pan_and_scan do_rescale do_resize dynamic_hd image_mean image_processor_type image_seq_length image_std
    input_data_format max_pixels merge_size min_pixels pad_size patch_size resample rescale_factor return_tensors size
    temporal_patch_size
"""
_BANK = "mel_filters"


def unknown(config: Config, keys: dict[str, Any]) -> list[str]:
    """Returns the keys that the class lacks. Another release, or the user's own code, may give them a meaning."""
    known = {*type(config).model_fields, *config.unused, *config.overwritten(), *_BOOKKEEPING, _BANK}
    if "image_processor_type" in keys:
        known.update(_IMAGE_KEYS.split())
    return [key for key in keys if key not in known and not str(key).startswith("_")]


def ignored(config: Config, keys: dict[str, Any], spec: StageList) -> Iterator[str]:
    """Yields a warning for each key that transformers ignores, although its value would change the features."""
    for key, used in config.overwritten().items():
        if key in keys and plain(keys[key]) != used:
            yield f"{key} is {keys[key]!r:.200}, but the class ignores that and goes by {used!r}. So does the Spec."
    if keys.get(_BANK) is not None and not _is_own_bank(keys[_BANK], spec):
        yield f"{_BANK} is not the bank that the other keys give, but the class ignores it. So does the Spec."


def _is_own_bank(values: Any, spec: StageList) -> bool:
    stages = {stage.name: stage for stage in spec.stages_by_key.values()}
    if not isinstance(mel := stages.get("mel"), Mel):
        return False
    own = mel.matrix(spec.sample_rate, dict(stages["fourier"])["n_fft"])
    try:
        stored = np.array(values, float)
    except (TypeError, ValueError, OverflowError):
        return False
    return any(bank.shape == own.shape and np.allclose(bank, own, atol=1e-6) for bank in (stored, stored.T))
