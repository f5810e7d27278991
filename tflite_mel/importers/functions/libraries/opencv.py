"""OpenCV's resizing, and what people do to a spectrogram as a picture."""

from typing import Any

import numpy as np

from tflite_mel.importers.functions import spectra
from tflite_mel.importers.functions.hooks import Library
from tflite_mel.importers.functions.refusals import Refusal, Unknown
from tflite_mel.importers.functions.traced import Traced, as_traced

library = Library()
_INTER_LINEAR, _NORM_MINMAX, _COLOR_GRAY2RGB = 1, 32, 8

# These are compiled and have no signature, so each rule spells it out.


@library.rule("cv2", takes_arguments_as_given=True)
def resize(
    src: Any, dsize: Any, dst: Any = None, fx: float = 0, fy: float = 0, interpolation: int = _INTER_LINEAR
) -> Any:
    """The size is (width, height). A single channel loses its axis."""
    x = as_traced(src)
    if interpolation != _INTER_LINEAR or not dsize or not all(dsize) or x.dtype.kind != "f":
        raise Refusal(
            "cv2.resize can be converted only with a size, on floats, and with its default interpolation.",
            "Give (width, height), leave interpolation out, and cast to integers afterwards.",
        )
    picture = x[..., 0] if x.cells.shape[2:] == (1,) else x[:, None] if x.ndim == 1 else x
    return spectra.resized(picture, {0: dsize[1], 1: dsize[0]})


@library.rule("cv2", takes_arguments_as_given=True)
def normalize(
    src: Traced, dst: Any = None, alpha: float = 1, beta: float = 0, norm_type: int = 4, dtype: int = -1
) -> Any:
    """Only to a range."""
    if norm_type != _NORM_MINMAX:
        raise Unknown("cv2.normalize with a norm other than NORM_MINMAX")
    stretched = (src - src.min()) / (src.max() - src.min()) * abs(beta - alpha) + min(alpha, beta)
    return np.rint(stretched).astype(np.uint8) if dtype == 0 else stretched


@library.rule("cv2", "cvtColor", takes_arguments_as_given=True)
def _convert_colour(src: Traced, code: int) -> Any:
    if code != _COLOR_GRAY2RGB:
        raise Unknown("cv2.cvtColor other than from grey to RGB")
    return np.dstack([src] * 3)


library.rule("cv2", "merge", takes_arguments_as_given=True)(np.dstack)
library.rule("cv2", "flip", takes_arguments_as_given=True)(
    lambda src, flipCode: np.flip(src, (0, 1) if flipCode < 0 else min(flipCode, 1))
)
