"""The usual order of the stages, which tells where one goes that `replace` or `--set` adds."""

from collections.abc import Sequence

from tflite_mel.stages import REGISTRY

LOGARITHMS = ("log", "db", "pcen")
NORMALIZATIONS = ("standard", "min_max", "per_clip")
#: An ordinary front end has each of these at most once, and no other stage.
USUAL_STAGES = {"waveform", "frames", "window", "fourier", "constant_q", "mel", *LOGARITHMS, "mfcc", "energy"}
USUAL_STAGES |= {"deltas", *NORMALIZATIONS, "length", "patches", "output"}
#: The stages on one line are alternatives. A stage that is on none has the place of the contents that it takes.
_ORDER: tuple[tuple[object, ...], ...] = (
    ("waveform",),
    ("decimate",),
    (("samples",),),
    ("frames", "constant_q", "constant_q_kernels", "microfrontend"),
    ("window",),
    ("fourier", ("frames",)),
    ("mel", ("bins",)),
    (*LOGARITHMS, "log1p"),
    ("mfcc",),
    ("energy",),
    ("deltas",),
    NORMALIZATIONS,
    ("length",),
    (None,),
    ("patches",),
    ("output",),
)
_RANKS = {member: rank for rank, members in enumerate(_ORDER) for member in members}
#: The rank of a stage that has no usual place. It goes as late as it can.
_ANYWHERE = _RANKS[None]
#: After these, a row is no longer one frame's bands, which the stages up to `deltas` are meant for.
_MERGE_FRAMES = ("stack", "mean", "summary")


def rank_of(name: str) -> int:
    """Returns the place of a stage in the usual order. Stages of one rank are alternatives to each other."""
    return _RANKS.get(name, _RANKS.get(REGISTRY[name].takes, _ANYWHERE))


def usual_place(name: str, names: Sequence[str]) -> int:
    """Returns the index at which a new stage goes into a list of stages with these names."""
    rank, ranks = rank_of(name), [rank_of(known) for known in names]
    earlier = [place for place, other in enumerate(ranks, 1) if other <= rank]
    place = max(earlier, default=0)
    if rank <= _RANKS["mel"] or (earlier and ranks[place - 1] == rank):
        return place
    barriers = _MERGE_FRAMES if rank <= _RANKS["deltas"] else ()
    while place < len(names) and ranks[place] == _ANYWHERE and names[place] not in barriers:
        place += 1
    return place
