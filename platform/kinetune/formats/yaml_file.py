"""YAML configs, read so that nothing is silently taken for something else."""

import re
from collections.abc import Hashable
from itertools import pairwise
from os import PathLike, fspath
from typing import Any, ClassVar

import yaml

from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.formats.text import decode
from kinetune.settings import MAX_CONFIG_BYTES, MAX_NESTING

# Aliases of aliases let a few lines stand for billions of values.
MAX_VALUES = 100_000
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """YAML 1.2's plain values: `1e-3` is a number, `010` is ten, and `no`, `1:30` and dates are text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise UserError(f"is nested more than {MAX_NESTING} levels deep; flatten it")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_document(self, node: Any) -> Any:
        waiting, visited = [node], 0
        while waiting:
            current, visited = waiting.pop(), visited + 1
            if visited + len(waiting) > MAX_VALUES:
                raise UserError(f"expands to more than {MAX_VALUES:,} values; use fewer aliases")
            if isinstance(current, yaml.MappingNode):
                _refuse_repeated_keys(current)
                waiting += [part for pair in current.value for part in pair]
            elif isinstance(current, yaml.SequenceNode):
                _refuse_decimal_commas(current.value)
                waiting += current.value
        return super().construct_document(node)


for _name, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]*",
    "float": r"[-+]?(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value.replace("_", "")))


def read_yaml(path: str | PathLike[str]) -> object:
    """The file's one document; None if it is empty."""
    file = File(fspath(path))
    try:
        return yaml.load(decode(file.read(MAX_CONFIG_BYTES)), _Loader) if file.stamp()[0] else None
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        remedy = "indent with spaces, not tabs" if "'\\t'" in problem else "correct the YAML"
        raise UserError(f"{path}: {line}{problem}; {remedy}") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; check the path") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # explicit tags reach plain converters
        raise UserError(f"{path}: {str(error).partition(chr(10))[0]}; correct the YAML") from None


def _refuse_repeated_keys(mapping: yaml.MappingNode) -> None:
    seen: set[Hashable] = set()
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise UserError(f"line {key.start_mark.line + 1}: the key '{key.value}' appears twice; keep one")
            seen.add(key.value)


def _refuse_decimal_commas(items: list[yaml.Node]) -> None:
    """`[0,1, 0,5]` is four whole numbers to YAML, and two fractions to much of the world."""
    pairs = list(pairwise(items))
    tight = [(a, b) for a, b in pairs if a.end_mark.index + 1 == b.start_mark.index and a.tag == b.tag == _TAG + "int"]
    if tight and (len(tight) < len(pairs) or any(re.match("0.", b.value) for _, b in tight)):
        first, second = tight[0]
        raise UserError(
            f"line {first.start_mark.line + 1}: '{first.value},{second.value}' could be one number or two; "
            "write decimals with a point, and a space after each comma"
        )
