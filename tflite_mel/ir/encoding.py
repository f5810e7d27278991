"""How a signal's values are stored. A front end's graph is all real numbers, but a trained network fixes its types."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Encoding:
    """A type of number. With a scale, an integer `q` stands for `(q - zero_point) * scale`."""

    dtype: str
    scale: float | None = None
    zero_point: int = 0


FLOAT = Encoding("float32")
#: A graph with no float tensor counts in these.
WHOLE_INT16 = Encoding("int16", 1.0)
