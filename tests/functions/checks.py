"""What the tests of each library's functions share."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

from tflite_mel import MelError, Spec


def as_pcm(clip):
    return (np.rint(clip * 32768).clip(-32768, 32767) / 32768).astype(np.float32)


def assert_refused_at_its_comment(function, rate, culprit=None):
    """One line of the function, or of the helper that is the culprit, ends in a phrase that the error must have."""
    lines, first = inspect.getsourcelines(culprit or function)
    [(number, code, phrase)] = [
        (first + index, *line.strip().split("  # "))
        for index, line in enumerate(lines)
        if re.search("  # (?!noqa)", line)
    ]
    with pytest.raises(MelError) as caught:
        Spec.from_function(function, sample_rate=rate)
    place, source, *rest = str(caught.value).splitlines()
    assert f"{Path(inspect.getfile(function)).name}:{number}: " in place
    assert code in source
    assert phrase in "\n".join([place, *rest])
