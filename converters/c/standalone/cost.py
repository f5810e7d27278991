"""What standalone C takes of a microcontroller: flash, RAM and products a second."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

_COMPILER, _SIZE = "arm-none-eabi-gcc", "arm-none-eabi-size"
_FLAGS = ("-O2", "-mthumb", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
#: A Cortex-M4 links none of the wide taps, which are a resampler's for processors with SIMD.
_TABLE = re.compile(r"^static const (\w+) (?!wide_taps)[\w ]*\[\] = \{$(.*?)^\};", re.MULTILINE | re.DOTALL)
#: The bytes for each number in a table, where that is not four. Twelve numbers of net_scales take 36.
_BYTES = {"int8_t": 1, "uint8_t": 1, "int16_t": 2, "uint16_t": 2, "net_scales": 3}


def cost_of(files: Mapping[str, str], name: str, products: float | None) -> str:
    """Returns lines that give the cost of NAME.c and NAME.h, whose networks take so many `products` a second."""
    tables = sum(_BYTES.get(kind, 4) * items.count(",") for kind, items in _TABLE.findall(files[f"{name}.c"]))
    [state] = re.findall(r"about ([\d,.]+) kB on a microcontroller", files[f"{name}.h"])
    if flash := _object_size({file: files[file] for file in (f"{name}.c", f"{name}.h")}):
        where = f"{flash / 1000:,.1f} kB on a Cortex-M4, of which {tables / 1000:,.1f} kB are constants"
    else:
        where = f"{tables / 1000:,.1f} kB of constants, and the code. Install {_COMPILER} to have that counted."
    lines = [f"flash     {where}", f"RAM       {state} kB, and a little stack"]
    if products is not None:
        lines.append(f"work      {products:,.0f} products a second of audio, after the front end")
    return "\n".join(lines)


def _object_size(files: Mapping[str, str]) -> int | None:
    """Returns the bytes of code and constants that a cross-compiler makes, or None if none here can."""
    if not (shutil.which(_COMPILER) and shutil.which(_SIZE)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).write_text(text)
        try:
            for command in ([_COMPILER, *_FLAGS, "-c", next(iter(files)), "-o", "object.o"], [_SIZE, "object.o"]):
                printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return None
    return sum(map(int, printed.splitlines()[1].split()[:2]))
