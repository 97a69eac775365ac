"""The sentences of a turn, without the code, logs and quotations that were pasted into it."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from atticd.engine.base import limits

_FENCE = re.compile(r"```|~~~|\"\"\"")
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]*)(?: [^<>]*)?(?<!/)>")
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s+")
_NOT_PROSE = re.compile(
    r"""(?:\t|[ ]{4})(?!\s*(?:[-*•]|\d{1,2}[.)])\s)  # indented, and no item of a list
    | \s*(?: [>$#|@{}<❯●⏺⎿│] | // | /\* | \+ | --\s | \[[^\]]*\] | \d{4}-\d\d-\d\d | \d\d:\d\d | \S+:\d+[:\s]
        | (?i:npm\ (?:err|warn)|\w*(?:error|warning|exception)(?:\[\w+\])?:|(?:warn|hint|fatal|remote|info|help):)
        | (?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|E)\s | [\w.\[\]]+\s[-+:]?=\s )
    | .*(?:[{}]|\);)\s*$""",
    re.VERBOSE,
)
# What follows one of these lines is somebody else's text, or is meant for somebody else.
_STARTS_A_DOCUMENT = re.compile(
    r"""\#{1,6}\s+\w | (?:-{3,}|={3,})$ | (?:from|subject|user|assistant|system):\s | you\ are\ (?:an?|the)\s
    | (?:hi|hey|hello|dear)\ (?:team|all|everyone|folks)\b | base\ directory\ for\ this\ skill
    | (?:\*\*)?  # a heading of a bug report, without the colon that the person would type
      (?:description|describe\ the\ bug|(?:steps\ |how\ )?to\ reproduce|(?:expected|actual)\ (?:behaviou?r|results?))
      (?::?\*\*:?)?$
    | this\ session\ is\ being\ continued | another\ language\ model\ started""",
    re.VERBOSE | re.IGNORECASE,
)
_INTRODUCES_A_DOCUMENT = re.compile(
    r"""\b(?: here(?:'s|s|\ is|\ are)(?!.{0,30}\b(?:rules?|how|deal|thing|preferences)\b)
    | below | following(?!\ rules) | paste[ds]?
    | says? | said | wrote | writes | sent | reads | replied | commented | quote | according | got\ this | getting\ this
    | translate | summari[sz]e | proofread | rewrite | reword | rephrase | explain | review | this\ (?:is|text)
    | readme | docs? | documentation | guide | article | e-?mail | message | output | logs? | error | issue | ticket
    | prompt | spec | requirements | criteria | changelog | comment | post | slack | wiki | \w+\.(?:md|txt|rst)
    | something\ like | example | e\.g
    )\b[^.!?:]{0,80}[?.]?:(?=\s|$)
    | \b(?:has|contains?|found|got|read|says?|wrote|sent)\ (?:this|the\ following)
      (?:\ (?:section|text|part|paragraph|note))?$""",
    re.VERBOSE | re.IGNORECASE,
)
_QUOTED = re.compile(r"`[^`]+`|\"[^\"]+\"|“[^“”]+”|«[^«»]+»|(?<!\w)'(?:[^']|(?<=\w)'(?=\w))+?'(?!\w)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)(?<!\s\.)\s+")
_GOES_BACK = re.compile(r"(?:also|and|but|btw|ok|okay|so|oh|anyway|fix|please)\b|(?-i:[a-z])", re.IGNORECASE)
_GOES_ON = re.compile(r"(?:,|\b(?:the|an?|to|of|in|on|for|with|and|or|before|after|use|always|never|not))$")
_WRAPPED_CHARACTERS_MIN = 68
QUOTED = "¤"


class Sentence(NamedTuple):
    text: str
    masked: str  # as long as the text, with `QUOTED` for each character in quotes, and plain apostrophes
    doubtful: bool  # it may be the end of what was pasted, or the person going on after that


class _Line(NamedTuple):
    text: str  # unwrapped, and without its bullet. It is empty where code or a log stood
    paragraph: int
    in_document: bool = False
    in_log: bool = False


def sentences(text: str) -> Iterator[Sentence]:
    lines = _lines(_ends(text))
    is_long = sum(len(line.text) for line in lines) > limits.TYPED_CHARACTERS_MAX
    introduced = announces = False  # somebody else's text has begun; the last line announced it
    for number, (line, masked) in enumerate(zip(lines, _masked(lines), strict=True)):
        if announces and not line.text:
            introduced = False  # it was code or a log, whose end is plain to see
        is_last = number == len(lines) - 1
        stands_alone = is_last and number > 0 and lines[number - 1].paragraph != line.paragraph
        start, announces = 0, False
        for end, after in (*(found.span() for found in _SENTENCE_END.finditer(masked)), (len(masked), 0)):
            if 0 < end - start <= limits.SENTENCE_CHARACTERS_MAX:
                if not introduced and _INTRODUCES_A_DOCUMENT.search(masked, start, end):
                    introduced, announces = True, masked.endswith(":")
                sentence = Sentence(line.text[start:end], masked[start:end], doubtful=True)
                if line.in_document or introduced:
                    if stands_alone and _GOES_BACK.match(masked):
                        yield sentence
                elif not (line.in_log or (is_long and (number > 0 or len(lines) == 1))):
                    yield sentence._replace(doubtful=False)
                elif is_last:
                    yield sentence
            start = after


def _masked(lines: list[_Line]) -> Iterator[str]:
    """A quotation may run over several lines, but ends with its paragraph."""
    for _, paragraph in groupby(lines, lambda line: line.paragraph):
        text = "\n".join(line.text for line in paragraph).replace("’", "'").replace("‘", "'")
        yield from _QUOTED.sub(lambda found: re.sub(".", QUOTED, found[0]), text).split("\n")


def _ends(text: str) -> str:
    """A long text without its middle, which leaves a fence open or closed as it was."""
    size = limits.TURN_END_CHARACTERS_MAX
    if len(text) <= 2 * size:
        return text
    head = text[:size].rpartition("\n")[0] or text[:size].rpartition(". ")[0]
    tail = text[-size:].partition("\n")[2]
    fence = "```\n" * (text.count("```", len(head), len(text) - len(tail)) % 2)
    return f"{head}\n{fence}\n{tail}"


def _lines(text: str) -> list[_Line]:
    lines: list[_Line] = []
    paragraph, closing, last = 0, "", ""
    in_document = in_log = False
    for line in text.splitlines():
        bare = line.strip()
        if closing:
            closing = "" if closing in bare else closing
            continue
        in_document |= bool(_STARTS_A_DOCUMENT.match(bare))
        if opened := _FENCE.search(bare) or _OPENING_TAG.match(bare):
            closing = f"</{opened[1]}>" if opened.lastindex else opened[0]
            closing = "" if closing in bare[opened.end() :] else closing
            if before := bare[: opened.start()].rstrip():
                lines.append(_Line(before, paragraph, in_document, in_log))
            lines.append(_Line("", paragraph))
        if opened or not bare:
            paragraph, last, in_log = paragraph + 1, "", False
        elif _NOT_PROSE.match(line):
            lines.append(_Line("", paragraph))
            last, in_log = "", True
        else:
            bullet = _BULLET.match(bare)
            is_wrapped = len(last) >= _WRAPPED_CHARACTERS_MIN and bare[0].islower() and last[-1].isalnum()
            if not bullet and (is_wrapped or _GOES_ON.search(last[-10:])):
                lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {bare}")
            else:
                lines.append(_Line(bare[bullet.end() :] if bullet else bare, paragraph, in_document, in_log))
            last = bare
    return lines
