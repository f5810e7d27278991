"""YAML and JSON as people type them, and the arguments of `--set`."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from tflite_mel.errors import MelError
from tflite_mel.files.access import PathLike, read_bytes, write_bytes
from tflite_mel.files.endings import SPEC_ENDINGS, check_ending
from tflite_mel.files.text import decode_text

MAX_BYTES = 4_000_000
MAX_DEPTH = 16


class _Loader(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        # Aliases of aliases grow without bound, and a Spec has no use for any but a single value's.
        if self.check_event(yaml.AliasEvent):
            event = self.peek_event()
            if isinstance(self.anchors.get(event.anchor), yaml.CollectionNode):
                raise yaml.MarkedYAMLError(problem="an alias may name one value only", problem_mark=event.start_mark)
        if self.depth >= MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"nested over {MAX_DEPTH} levels deep", problem_mark=self.get_mark())
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be a word", problem_mark=key.start_mark)
            if key.value in mapping:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            mapping[key.value] = self.construct_object(value, deep=True)
        return mapping

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        # YAML 1.1 would read 0160 as octal and 1:30 as base 60.
        return int(node.value) if re.fullmatch(r"[-+]?\d[\d_]*", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)


class _Dumper(yaml.SafeDumper):
    def represent_list(self, data: Any) -> yaml.SequenceNode:
        # Numbers share a line, and each stage has its own.
        node = self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=not _has_stages(data))
        for item, own in zip(data, node.value, strict=True):
            if isinstance(item, dict) and item and "branches" not in item:
                own.value[0][1].flow_style = True
        return node


def _has_stages(items: list[Any]) -> bool:
    return any(isinstance(item, dict) or (isinstance(item, list) and _has_stages(item)) for item in items)


_Dumper.add_representer(list, _Dumper.represent_list)


def parse(content: str | bytes, *, source: str) -> Any:
    """Reads YAML, of which JSON is a subset."""
    content = decode_text(content, source) if isinstance(content, bytes) else content
    try:
        # JSON may be indented with tabs, which YAML forbids.
        return yaml.load(content.replace("\t", " ") if content.lstrip().startswith("{") else content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise MelError(f"{source}{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError):
        raise MelError(f"{source} is not YAML or JSON text.") from None


def read_mapping(path: PathLike) -> dict[str, Any]:
    """Returns the keys and values of a YAML or JSON file."""
    return parse_mapping(read_bytes(path, limit=MAX_BYTES), path)


def parse_mapping(content: bytes, path: PathLike) -> dict[str, Any]:
    """Returns the keys and values in `content`, which was read from the YAML or JSON file at `path`."""
    mapping = parse(content, source=str(path))
    if not isinstance(mapping, dict):
        raise MelError(f"{path} should hold keys and values. For an example, run: tflite-mel presets yamnet")
    return mapping


def to_yaml(mapping: Mapping[str, Any]) -> str:
    """Returns a mapping as YAML, with the keys in their own order."""
    return yaml.dump(dict(mapping), Dumper=_Dumper, sort_keys=False)


def write_mapping(path: PathLike, mapping: Mapping[str, Any]) -> None:
    """Writes a mapping as JSON if the name ends in .json, and as YAML otherwise."""
    check_ending(path, "a Spec", SPEC_ENDINGS)
    write_bytes(path, content_for(path, mapping))


def content_for(path: PathLike, mapping: Mapping[str, Any]) -> bytes:
    """Returns the bytes of a mapping's file: JSON if `path` ends in .json, and YAML otherwise."""
    is_json = Path(path).suffix.lower() == ".json"
    return (json.dumps(mapping, indent=2) + "\n" if is_json else to_yaml(mapping)).encode()


def parse_changes(assignments: Iterable[str]) -> dict[str, Any]:
    """Returns the changes that the KEY=VALUE arguments of `--set` ask for."""
    changes = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        if not key.strip() or not value.strip():
            raise MelError(f"--set takes KEY=VALUE, such as mel.bands=40, not '{assignment}'.")
        changes[key.strip()] = parse(value, source=f"--set {key}")
    return changes
