"""A checked list of stages, with the graph that it builds."""

from typing import Any, TypeVar

from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir import ops
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node, Origin
from tflite_mel.ir.signal import Signal
from tflite_mel.language import version_1
from tflite_mel.language.items import read_stages
from tflite_mel.language.messages import validated
from tflite_mel.passes.excerpts import without_excerpts
from tflite_mel.passes.sharing import with_shared_dfts
from tflite_mel.stages.base import SampleRate, Settings, Stage, cannot_change
from tflite_mel.stages.chain import build_chain, every_stage, with_origins

VERSION = 2
MAX_STAGES = 512
#: This limit counts the stages inside branches too.
MAX_STAGES_IN_ALL = 2048
StageType = TypeVar("StageType", bound=Stage)


class Fields(Settings):
    """The keys of a Spec. `read_stages` checks the items of its list."""

    version: int = Field(default=VERSION, ge=VERSION, le=VERSION)
    sample_rate: SampleRate
    stages: list[Any] = Field(min_length=1, max_length=MAX_STAGES)


class StageList:
    """The part of a Spec that an importer can use: `Spec` adds the calls of the importers, files and changes."""

    #: The rate of the audio, in Hz.
    sample_rate: int
    #: The stages, in the order in which they run.
    stages: tuple[Stage, ...]
    #: Every stage under its key for `--set`, those inside branches too.
    stages_by_key: dict[str, Stage]
    #: The stages in the IR.
    graph: Graph

    def __init__(self, /, **fields: Any) -> None:
        version = fields.get("version")
        if isinstance(version, int) and version > VERSION:
            raise MelError(f"This Spec has version {version}, but this release reads up to {VERSION}. Upgrade it.")
        given = validated(Fields, version_1.migrated(fields))
        stages = tuple(read_stages(given.stages))
        named = with_origins(stages)
        by_key = {origin.key: stage for origin, stage in every_stage(named)}
        if (count := len(by_key)) > MAX_STAGES_IN_ALL:
            raise MelError(f"This Spec and its branches have {count} stages. The limit is {MAX_STAGES_IN_ALL}.")
        graph = _build_graph(given.sample_rate, named)
        vars(self).update(sample_rate=given.sample_rate, stages=stages, stages_by_key=by_key, graph=graph)

    def __setattr__(self, name: str, value: Any) -> None:
        raise cannot_change(name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StageList) and (self.sample_rate, self.stages) == (other.sample_rate, other.stages)

    def __hash__(self) -> int:
        return hash((self.sample_rate, self.stages))

    def find(self, kind: type[StageType]) -> StageType | None:
        """Returns the first stage of a class that lies outside any branches, or None if there is none."""
        return next((stage for stage in self.stages if isinstance(stage, kind)), None)

    def shape(self, samples: int) -> tuple[int, ...]:
        """Returns the shape of the features of one clip of this many samples."""
        return self.graph.shape(samples)


def _build_graph(sample_rate: int, stages: list[tuple[Origin, Stage]]) -> Graph:
    start = Origin("waveform", "the input")
    chain = build_chain(Signal(Node.of(ops.Input(), [], start), start, notes={"sample_rate": sample_rate}), stages)
    if chain.result.content == "samples":
        raise MelError("The stages give samples, and no frames. Add 'frames' or 'constant_q'.")
    graph = with_shared_dfts(without_excerpts(Graph(sample_rate, chain.signals, chain.inputs)))
    # Working this out checks the fixed lengths.
    _ = graph.timing
    return graph
