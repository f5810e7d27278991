"""Writes named arrays as a .npz file."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np


def archive_of(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Returns the bytes of a .npz file. Unlike `np.savez`, it takes any name, and gives the same bytes on every run."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return file.getvalue()
