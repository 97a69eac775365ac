"""Redacts values that have a name of their own, such as those in JSON, judging name and value together."""

from typing import Any

from atticd.engine.base.redact import mark_for, redact
from atticd.engine.base.redact.labels import Label, Place, label_of
from atticd.engine.base.redact.looks import Look, look

_VALUE_CHARACTERS_MAX = 4096  # a longer one is a text about the secret
_NAME_FIELDS = frozenset(["name", "key", "parameterkey", "header", "label", "field", "variable"])
_VALUE_FIELDS = frozenset(["value", "parametervalue", "default", "val"])
_DIGESTS = ("digests", "hashes", "checksums")
_SCHEMES = ("bearer ", "basic ", "token ")


def redact_named(name: str, text: str, bytes_max: int) -> str:
    """For a rule or a setting, such as `repo/shop/db/password`, whose whole text may be the secret."""
    is_word = len(text) <= _VALUE_CHARACTERS_MAX and " " not in text
    if is_word and _is_the_secret(name, text.strip()):
        return mark_for(text, may_grow=True)
    return redact(text, bytes_max)


def _is_the_secret(name: str, word: str) -> bool:
    """The label may be a folder, as in `api-key/prod` or `password/grafana`."""
    folder, _, last = name.rpartition("/")
    label = label_of(last) or label_of(name)
    if label is Label.DOUBTFUL and look(word) in (Look.SPICED, Look.RANDOM):
        label = label_of(folder) or label
    return label is not None and label.is_met_by_word(word)


def redact_json(value: Any, may_grow: bool = True) -> Any:
    """An equal value if it holds no secret. Without `may_grow`, no part of it gets longer."""
    return _Walk(may_grow).clean(value, None, Place.STRING)


class _Walk:
    def __init__(self, may_grow: bool) -> None:
        self._may_grow = may_grow

    def clean(self, value: Any, label: Label | None, place: Place) -> Any:
        if isinstance(value, str):
            return self._string(value, label, place)
        if isinstance(value, dict):
            return self._object(value, label)
        if isinstance(value, list):
            return self._list(value, label)
        if label is Label.PASSWORD and isinstance(value, int) and value >= 10**5 and place is Place.STRING:
            return mark_for(str(value)[2:], self._may_grow)  # the quotes take two characters
        return value

    def _string(self, text: str, label: Label | None, place: Place) -> str:
        if label and len(text) <= _VALUE_CHARACTERS_MAX:
            if text.lower().startswith(_SCHEMES):
                scheme, _, token = text.partition(" ")
                return f"{scheme} {self._string(token, Label.TOKEN, Place.LOOSE)}"
            if label.is_met_by(text, place):
                return mark_for(text, self._may_grow)
        return redact(text) if self._may_grow else redact(text, 0)

    def _list(self, items: list[Any], label: Label | None) -> list[Any]:
        """An item may be the name of the next, as in a command's arguments or a list of headers."""
        items = self._arguments("", items)
        names = (
            _label_of_field(each) if isinstance(each, str) and " " not in each else None for each in items
        )
        return [
            self.clean(item, label or named, Place.LOOSE)
            for item, named in zip(items, [None, *names], strict=False)
        ]

    def _arguments(self, program: str, items: list[Any]) -> list[Any]:
        """Reads a list that has an option in it as a command line, where the program says what `-p` means."""
        words = [each if isinstance(each, str) and " " not in each else "_" for each in items]
        if not any(word.startswith("-") for word in words):
            return items
        line = self._string(" ".join([program.rpartition(" ")[2], *words]), None, Place.STRING)
        cleaned = line.split(" ")[1:]
        if len(cleaned) != len(items):  # a match ran across items, so each is left to be judged alone
            return items
        return [item if new == word else new for item, word, new in zip(items, words, cleaned, strict=True)]

    def _object(self, fields: dict[str, Any], outer: Label | None, has_labels: bool = True) -> dict[str, Any]:
        names = (
            each for key, each in fields.items() if key.lower() in _NAME_FIELDS and isinstance(each, str)
        )
        of_value = next(filter(None, map(_label_of_field, names)), outer)
        cleaned: dict[str, Any] = {}
        for number, (key, value) in enumerate(fields.items()):
            field = key.lower()
            if field == "args" and isinstance(value, list) and isinstance(fields.get("command"), str):
                value = self._arguments(fields["command"], value)
            if field.endswith(_DIGESTS) and isinstance(value, dict):
                value = self._object(value, None, has_labels=False)  # its keys are the names of files
            elif field.endswith("cookie") and isinstance(value, str) and "=" in value:
                value = self._string(f"cookie: {value}", None, Place.STRING).removeprefix("cookie: ")
            else:
                label = of_value if field in _VALUE_FIELDS else _label_of_field(key) if has_labels else None
                value = self.clean(value, label or (Label.DOUBTFUL if outer else None), Place.STRING)
            new_key = self._string(key, None, Place.STRING)
            while new_key != key and (new_key in cleaned or new_key in fields):  # or one field would be lost
                new_key += f" {number}"
            cleaned[new_key] = value
        return cleaned


def _label_of_field(name: str) -> Label | None:
    is_path = "/" in name and ":" not in name
    return None if is_path else label_of(name)
