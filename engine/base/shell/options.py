"""Tells a program's options from its operands, as getopt does, knowing only which options take a value."""

from typing import NamedTuple


class Arguments(NamedTuple):
    options: dict[str, str]  # each with its last value, or with ""
    operands: list[str]

    def has(self, names: str) -> bool:
        return not self.options.keys().isdisjoint(names.split())

    def value(self, names: str) -> str | None:
        return next((self.options[name] for name in names.split() if name in self.options), None)


def split(words: list[str], with_value: str = "", *, options_first: bool = False) -> Arguments:
    """Splits the words after a program's name. With `options_first`, the first operand ends the options."""
    takes_value, found, rest = with_value.split(), Arguments({}, []), iter(words)
    for word in rest:
        if word == "--":
            found.operands.extend(rest)
        elif not is_option(word):
            found.operands.append(word)
            if options_first:
                found.operands.extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            found.options[name] = next(rest, "") if name in takes_value and not equals else type(word)(value)
        else:
            for end, letter in enumerate(word[1:], start=2):
                found.options[f"-{letter}"] = ""
                if f"-{letter}" in takes_value:
                    found.options[f"-{letter}"] = type(word)(word[end:]) or next(rest, "")
                    break
    return found


def is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def git_subcommand(words: list[str]) -> list[str]:
    """The words of a git command from its subcommand on."""
    return split(words[1:], "-C -c --git-dir --work-tree --namespace", options_first=True).operands
