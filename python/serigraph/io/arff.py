"""Weka's ARFF: an attribute a time point, or a relational attribute with a row a channel."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from serigraph.io.cases import TextCase, tagged_cases
from serigraph.io.cells import parse_label
from serigraph.io.naming import usual_role

_VALUE = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_VALUE}|[^\s{{]+)\s*(.+)", re.I)
_FIELD = re.compile(rf"\s*+({_VALUE}|[^,]*)\s*+(?:,|$)")
_COMMENT = re.compile(r"""\s%[^'",%]*+$""")
_NUMERIC = ("numeric", "real", "integer")


class _Attribute(NamedTuple):
    role: str  # "sample", "series", "label", "id" or "group"
    choices: frozenset[str] = frozenset()


@dataclass
class _Header:
    attributes: list[_Attribute] = field(default_factory=list)
    length: int = 0
    n_channels: int = 0
    is_in_relation: bool = False
    is_over: bool = False
    places: dict[str, int] = field(default_factory=dict)  # of all but the samples


def arff_cases(lines: Iterator[tuple[int, str]]) -> Iterator[TextCase]:
    return tagged_cases(lines, ("%",), _Header(), _read_tag, _case)


def _read_tag(header: _Header, line: str) -> None:
    match line.split()[0].lower():
        case "@relation":
            pass
        case "@end":
            header.is_in_relation = False
        case "@attribute" if match := _ATTRIBUTE.fullmatch(line):
            attribute = _attribute(_unquote(match[1]), match[2])
            header.length += attribute.role == "sample"
            if header.is_in_relation:
                if attribute.role != "sample":
                    raise ValueError("a relational attribute must hold only numeric ones")
                return
            if attribute.role in header.places:
                raise ValueError(f"this is a second {attribute.role} attribute; remove one")
            if attribute.role != "sample":
                header.places[attribute.role] = len(header.attributes)
            header.attributes.append(attribute)
            header.is_in_relation = attribute.role == "series"
        case "@data":
            is_flat = len(header.attributes) > len(header.places)
            if not header.length or is_flat == ("series" in header.places):
                raise ValueError("the header needs numeric attributes or one relational attribute")
            # Weka's class is the last attribute, even one with a name such as activity_id.
            if "label" not in header.places and header.attributes[-1].choices:
                header.places["label"] = header.places.pop(header.attributes[-1].role)
            header.is_over = True
        case _:
            raise ValueError(f"{line[:40]!r} comes before @data, but is not a tag or a comment")


def _attribute(name: str, declared: str) -> _Attribute:
    kind, role = declared.split()[0].lower(), usual_role(name)
    if kind == "relational":
        return _Attribute("series")
    choices: frozenset[str] = frozenset()
    if declared.startswith("{"):
        listed = _fields(declared[1:].rpartition("}")[0])
        choices = frozenset(parse_label(_unquote(choice)) for choice in listed)
    if role in ("id", "group"):
        return _Attribute(role, choices)
    if declared.startswith("{"):
        return _Attribute("label", choices)
    if role == "label" and kind in _NUMERIC:
        raise ValueError(f"the numeric {name!r} marks a regression file, and Serigraph classifies")
    if kind not in (*_NUMERIC, "string"):
        raise ValueError(f"the attribute {name!r} must be numeric, nominal, string or relational")
    return _Attribute("sample" if kind in _NUMERIC else role if role == "label" else "id")


def _case(header: _Header, number: int, line: str) -> TextCase:
    if line.startswith("{"):
        raise ValueError("sparse ARFF is not supported; save it with every value written out")
    line = _COMMENT.sub("", line) if "%" in line else line
    fields, places = _fields(line), header.places
    if len(fields) != len(header.attributes):
        raise ValueError(
            f"the case has {len(fields)} values but the header has {len(header.attributes)} "
            "attributes; the file may be cut short"
        )
    others = {role: _unquote(fields.pop(place)) for role, place in reversed(places.items())}
    channels = [",".join(fields)]
    if "series" in others:
        channels = others["series"].removesuffix("\\n").split("\\n")
    header.n_channels = header.n_channels or len(channels)
    if len(channels) != header.n_channels:
        raise ValueError(f"the case has {len(channels)} channel(s), not {header.n_channels}")
    label = None
    if "label" in others:
        label = parse_label(re.sub(r"\\(.)", r"\1", others["label"]))
        choices = header.attributes[places["label"]].choices
        if choices and label != "?" and not choices & {label, others["label"]}:
            raise ValueError(f"the label {label[:40]!r} is not among those in the header")
    name, group = (parse_label(others[r], r) if r in others else None for r in ("id", "group"))
    return TextCase(number, channels, "" if label == "?" else label, name, header.length, group)


def _fields(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return line.split(",")
    return _FIELD.findall(line)[:-1]


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
