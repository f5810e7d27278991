"""The one place where the bytes of a user's file become text."""

import webencodings

from tflite_mel.errors import MelError


def decode_text(content: bytes, name: str) -> str:
    """Decodes UTF-8, or UTF-16 that starts with a byte order mark. Errors call the file `name`."""
    try:
        return webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise MelError(
            f"{name}, line {line} is not UTF-8 text. Save it as that, which a spreadsheet calls 'CSV UTF-8', "
            "or check that it is the right file."
        ) from None
