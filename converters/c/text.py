"""Writing C: names, literals, statements and comments."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir.timing import Clips

C_TYPES = {"float32": "float", "int32": "int32_t", "int16": "int16_t", "int8": "int8_t", "uint8": "uint8_t"}
_LINE_WIDTH = 120
_FLOAT32 = np.finfo(np.float32)


def check_name(name: str) -> None:
    """Raises unless it can start file names and identifiers."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise MelError(f"'{name}' cannot start a C identifier. Give --name a letter, then letters, digits or _.")


def signed(files: Mapping[str, str]) -> dict[str, str]:
    """Starts each file with the line by which `export-c` knows that it may replace the file."""
    return {name: f"/* Written by tflite-mel export-c. */\n{text}" for name, text in files.items()}


def float_literal(x: float) -> str:
    """Returns the shortest C literal that gives the float nearest to `x`."""
    if not abs(x) <= _FLOAT32.max:
        raise MelError(f"The C would have a constant of {x:.3g}, which a float cannot hold. Scale the features down.")
    return f"{np.float32(x if abs(x) >= _FLOAT32.tiny else 0)!s}f"


def literals(values: np.ndarray) -> str:
    """Returns `values` as the inside of an initializer for an array of their type."""
    return listed(map(float_literal if values.dtype.kind == "f" else str, values.ravel().tolist()))


def string_literal(text: str) -> str:
    """Returns a UTF-8 literal. All but letters, digits and spaces are escaped, so that any text stays text."""
    codes = text.encode(errors="replace")
    return '"' + "".join(chr(c) if re.fullmatch(rb"[\w .,-]", bytes([c])) else f"\\{c:03o}" for c in codes) + '"'


def listed(items: Iterable[str]) -> str:
    """Returns `items` as the inside of an initializer, in full lines."""
    lines = [" "]
    for item in items:
        if len(lines[-1]) + len(item) + 2 > _LINE_WIDTH and lines[-1].strip():
            lines.append(" ")
        lines[-1] += f" {item},"
    return "\n".join(lines)


def comment(text: str) -> str:
    """Returns `text` as a wrapped comment. It must be our own words, and not a user's."""
    return textwrap.fill(f"/* {text} */", _LINE_WIDTH, subsequent_indent="   ", break_long_words=False)


def clip_macros(clips: Clips | None, name: str) -> str:
    """Returns the lines of a header that say how to cover a long recording, or none if one call covers it."""
    if not clips:
        return ""
    return (
        "/* A call covers only the first CLIP_REACH samples of a clip. To cover a longer recording, start one\n"
        "   every CLIP_STEP samples. */\n"
        f"#define {name.upper()}_CLIP_REACH {clips.reach}\n#define {name.upper()}_CLIP_STEP {clips.step}\n"
    )


def clipping_counter(name: str, value_type: str, clipped_codes: Sequence[int]) -> str:
    """Returns the lines of a header that define NAME_count_clipped, which counts the `clipped_codes`."""
    head = f"static inline size_t {name}_count_clipped(const {value_type} *features, size_t count)"
    if not clipped_codes:
        about = "Counts the features that the output clipped. This output holds every feature, so there are none."
        return f"{comment(about)}\n{block(head, ['(void)features, (void)count;', 'return 0;'])}"
    about = (
        "Counts how many of `count` features lie at an end of the output's range that clips. If many do, the audio is "
        "louder or quieter than the model was calibrated for."
    )
    is_clipped = " || ".join(f"features[i] == {code}" for code in clipped_codes)
    lines = ["size_t clipped = 0;", f"for (size_t i = 0; i < count; i++) clipped += (size_t)({is_clipped});"]
    return f"{comment(about)}\n{block(head, [*lines, 'return clipped;'])}"


def indented(lines: Iterable[str]) -> str:
    """Returns `lines` indented by one level."""
    return textwrap.indent("\n".join(lines), "  ")


def block(head: str, lines: Iterable[str]) -> str:
    """Returns `head { lines }`."""
    return f"{head} {{\n{indented(lines)}\n}}".lstrip()


def call(function: str, *arguments: object) -> str:
    """Returns the expression that calls `function`."""
    return f"{function}({', '.join(map(str, arguments))})"


def plus(expression: str, number: int) -> str:
    """Returns `expression + number`, as a person would write it."""
    return f"{expression} {'-' if number < 0 else '+'} {abs(number)}" if number else expression


def wrapped(statements: str) -> str:
    """Returns `statements` with each long line broken at a space."""

    def fill(line: str) -> str:
        hanging = " " * (len(line) - len(line.lstrip()) + 4)
        return textwrap.fill(
            line, _LINE_WIDTH, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
        )

    return "\n".join(map(fill, statements.splitlines()))
