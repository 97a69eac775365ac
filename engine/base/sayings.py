"""What kind of thing the person said: nothing of the work, an instruction, or a rule for every chat.

It goes by English wording, so a turn in another language is never filler and holds no instruction.
"""

import re
from collections.abc import Iterator

from atticd.engine.base import limits
from atticd.engine.base.sentences import Sentence, sentences


def _pattern(source: str) -> re.Pattern[str]:
    """Layout is ignored, `~` is a space, and an apostrophe may be left out, as people do."""
    return re.compile(source.replace("~", r"\s+").replace("'", "'?"), re.VERBOSE | re.IGNORECASE)


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Filler

_WORD = re.compile(r"\w+")
_STRETCHED = re.compile(r"([a-z])\1{2,}")
_SLASH_COMMAND = re.compile(r"/[\w:.-]+")
_GRAMMAR = _words(
    """a about after again all also am an and another any anything anyway are arent as at be been before being
    both but by can cannot cant could couldnt did didnt do does doesnt doing dont each either else even ever
    everything for from had has hasnt have havent he her here heres him his how hows i id if ill im in is isnt
    it its itself ive just let lets may maybe me might mine more most much must my myself neither no none nor not
    nothing now of off on once one ones only or other others our out over own same shall she should so some
    something still such than that thats the their them then there theres these they theyre thing things this
    those though to too up us very was wasnt we well were weve what whatever whats when where which who why will
    with wont would yet you youd youll your youre yours yourself youve"""
)
_EMPTY = _GRAMMAR | _words(
    """absolutely actually afternoon agree agreed ah aha ahead alright amazing apply appreciate appreciated approved
    awesome back bad beautiful best better brilliant broken buddy bye carry certainly cheers claude codex continue
    cool copilot correct course cursor damn day definitely done eh evening exactly excellent failing fair
    fantastic fine finish first fix fixed friend gemini get go goes going good goodbye goodnight got gotcha great
    haha hahaha hang happy hello help helped helpful helps hey hi hiya hm hmm hold howdy huh idea indeed k keep kk
    know last later lgtm like lol look looking looks lot lots love lovely makes man many mate mind morning nah
    neat never nevermind next nice night nope np nvm oh ok okay oops option perfect please pls plz pretty
    proceed quite ready really redo rest resume retry right said second see seems sense sorry sound sounds stop
    suggested super sure sweet thank thanks think third thx today tomorrow try ty u uh um understood undo ur wait
    want way welcome whoops wonderful work worked working works wow wrong y n ya yay yea yeah yep yes yo yup"""
)
# As phrases, since their words alone may well name the work.
_SMALL_TALK = _pattern(
    r"""\b(?: (?:good|nice|great)~(?:job|call|catch|stuff|point|question|plan|progress|start)
    | (?:how~(?:is|was)|how's|have|had|enjoy)~(?:the|your|an?)(?:~\w+)?~(?:weekend|week|weather|holidays?|lunch)
    | what(?:'s|~is)~(?:the~weather|your~name|new) | (?:nice|lovely)~weather | tell~me~a~joke | to~meet~you
    | happy~(?:new~year|birthday|holidays|(?:mon|tues|wednes|thurs|fri)day) | merry~christmas
    | no~(?:problem|worries|rush) | take~(?:care|your~time) | (?:one|a)~(?:sec|moment|minute|million|bunch|ton)
    | (?:one~more|next)~time | (?:make|ship|run|give)~(?:it|them|that)(?:~a~shot)? | left~off | long~time
    | (?:grab(?:bing)?|get(?:ting)?|for|from|need)~(?:a~|some~)?(?:coffee|lunch|dinner) | call~it~a | life\s*saver
    | you~(?:rock|feeling) | talk~(?:soon|later|to~you) | see~you~(?:soon|on~\w+day) | move~on | next~step | brb
    | did~the~trick | what~i~(?:needed|wanted) | for~(?:explaining|checking|fixing) | was~(?:fast|quick|easy)
    | hope~you | fair~enough | so~far )\b"""
)


def is_filler(text: str) -> bool:
    """Whether a turn says nothing of the work, as "thanks", "ok go on", "fix them" or a bare `/compact`."""
    text = text.strip()
    if len(text) > limits.FILLER_CHARACTERS_MAX:
        return False
    if _SLASH_COMMAND.fullmatch(text):
        return True
    return all(map(_is_empty, _words_of(_SMALL_TALK.sub(" ", text.replace("’", "'")))))


def _words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("'", "").replace("’", ""))


def _is_empty(word: str) -> bool:
    is_choice = len(word) == 1 and word in "123456789bcd"
    return is_choice or not _EMPTY.isdisjoint(_STRETCHED.sub(form, word) for form in (r"\1", r"\1\1"))


# Instructions and rules

_NO = r"""(?:no+(?!~(?:need|new|more|extra|breaking)\b)|nope|nah|wrong|not~quite
    |that's~(?:wrong|not~right)|actually|again|ugh)"""
_OPENERS = rf"""(?:(?:{_NO}|ok(?:ay)?|yes|yeah|and|but|also|so|oh|hey|btw|fyi|please|pls|plz|just
    |thanks|great|good|note|important|rule|new~rule|reminder|remember|one~more~thing|by~the~way|seriously|wait
    |stop(?=[,.!]))\b[\s,:;.!*—–-]++|\*++)*+"""
_OPENING = _pattern(_OPENERS)
_SAYS_NO = _pattern(rf"{_NO}\b")
_CLAUSE_BREAK = re.compile(r"[,;:]\s+|\s[—–-]+\s+|—|\(|\s(?=(?:and|but|so)\s)")
_CONDITION = _pattern(
    rf"{_OPENERS}(?:when(?:ever)?|if|before|after|for|in|on|with|unless|while|as~a|(?:every|each|any|next)\s*time)\b"
)
_SUBJECT = _pattern(r"(?:the|it|its|they|these|those|this|that|my|our|some|an?|i|we|there|\w+[^s\W]s)\b")
_VERB = r"(?:(?:ever|just|blindly|directly),?~)*(?P<verb>[a-z][\w-]*|¤+)"
_HERE = r"(?:in|for|on|across)~(?:this|our|the~whole|all|any|every|my)~(?:repo|repository|project|codebase|team)s?"
_FROM_NOW_ON = r"""(?:from~(?:now|here|today)~on(?:wards?|~out)?|(?:going|moving)~forwards?
    |in~(?:the~)?future(?!~\w+s\b)|for~(?:the~future|future~reference)|henceforth
    |as~a~(?:general~)?rule|from~this~point~(?:on|forward))"""
_LASTING = _pattern(rf"\b{_FROM_NOW_ON}\b,?\s*")
_MUST = r"(?:must|should|needs?~to|ha(?:ve|s)~to|(?:are|is)~to)"

# Each is tried at the start of each clause. Where one has a `verb`, that must be able to be an imperative.
_RULES = [
    _pattern(source)
    for source in (
        rf"(?:(?:make~sure|be~sure|remember|try)~(?:to|(?:that~)?you)~)?(?:always|never)\**,?~{_VERB}",
        rf"(?:you|we)~(?:{_MUST}~(?:always|never)|(?:always|never)~{_MUST})~{_VERB}",
        rf"i(?:~always)?(?:~want|~need|~expect|'d~like|~would~like)~you~to~(?:always|never)~{_VERB}",
        r"i~(?:always|never)~want\b|i~(?:always~|generally~|strongly~)?prefer\b.*\b(?:over|not|rather~than)\b",
        rf"(?:keep~in~mind~(?:that~)?)?we~(?:always|never)~(?!get|see|have|end|hit|know|seem|forget|run~into|reach|receive|lose){_VERB}",
        rf"(?:don't|do~not)~ever~{_VERB}|under~no~circumstances",
        rf"(?:don't|do~not)~{_VERB}.*\b(?:ever|any\s*more|{_HERE}|without~(?:asking|my|checking~with))\b",
        rf"{_HERE},?~(?:we~|please~)?(?:only~|always~|never~|don't~|do~not~)?{_VERB}",
        rf"(?:whenever|(?:every|each|any)\s*time)~you\b[^,]+,~(?:please~|always~)?{_VERB}\b(?!~\w+[^s\W]s\W*$)",
        rf"next~time,?~(?:you\b[^,]+,~)?(?:please~|just~|don't~)?{_VERB}",
        r"(?:stop|quit)~(?:using|adding|putting|writing|creating|saying|asking|making|apologi[sz]ing|committing)\b",
        r"i(?:'ve|~have)?(?:~already)?~(?:told|keep~telling|asked)~you(?:~\w+)?[,:]?~(?:not~to|never|always|we|don't)\b",
        r"(?:we|(?:this|our)~(?:repo|project|codebase|team))~(?:only~)?(?:uses?|prefers?)\b.*"
        r"(?:\b(?:not|never|instead~of|rather~than)~\S|\b(?:here|everywhere)\W*$)",
        rf"we~(?:only~)?use\b.*\b{_HERE}|we~(?:don't|do~not|no~longer)~"
        r"(?:use|allow|commit|push|write|mock)\b(?!~(?:th(?:is|at|ese|ose)|it)\b)",
        rf"(?:all|every)~[^,]{{1,50}}~{_MUST}~(?:always|never)\b",
        rf"(?=.*\b{_HERE}).*,~(?:not|never)~\w",
        r".*\b(?:our|house|team)~(?:policy|convention|rule|style)(?:~is\b|\W*$)",
        r"(?:don't|do~not)~use~[^,]+,~we~use\b",
    )
]
_ANNOUNCED = _pattern(r"\b(?:remember:|remember(?:,|~that)~(?:we|i|our)\b|(?<!the\s)(?<!this\s)rule:)")
# These are rules only as an answer that begins with a no.
_CORRECTIONS = _pattern(
    r"""(?:we|(?:this|our)~(?:repo|project|codebase|team))~(?:only~|don't~|do~not~)?
        (?:use|prefer|keep|put|run|deploy|write|name|indent|follow|target|support|squash|rebase|store)s?\b
    | (?:use|prefer)~(?!(?:the|that|this|a|an|my|your|option|line)\b)\S+(?:~\S+){0,3}~(?:not|instead~of|rather~than)\b
    | (?:don't|do~not)~use~(?!(?:the|that|this|it)\b)[^,]+,~use\b
    | it's~¤+,?~not~¤
    | (?:\w+~){1,3}(?:go|goes|lives?|belongs?)~(?:in|under)~.*\bnot\b"""
)
# What holds for this piece of work, whether or not it outlasts it.
_CONSTRAINTS = _pattern(
    rf"""(?:don't|do~not)~(?!know|worry|think|understand|see|care|mind|get~it|remember|have|bother)\w
    | (?:avoid|make~sure|be~sure|be~careful|ensure|stick~(?:to|with)|no~need~to|prefer|without~\w+ing)\b
    | (?<=remember\s)to\b | only~{_VERB} | keep~(?!going|getting|seeing|at~it|it~up|on\b)\w
    | leave~.*\b(?:alone|as~(?:is|it~is|they~are)|untouched|unchanged) | stop~\w+ing\b
    | (?:you|we)~(?:must|mustn't|should~not|shouldn't|can't~(?:change|use|break|add|touch)|may~not)\b
    | .*\b(?:must|has~to~(?:stay|remain|work|be)|(?:should|needs?~to)~(?:stay|remain|never|always)|off.limits)\b
    | i~(?:don't|do~not)~want\b | i~(?:meant|said|prefer|told~you)\b | i'd~(?:rather|prefer)\b
    | no~(?:new|more|extra|breaking)~\w | use~.*\b(?:not|instead|only|rather~than)\b"""
)
_CONTRAST = _pattern(r"\b(?:not|instead|rather|should|use)\b")
_QUESTION = _pattern(
    rf""".*\?\W*$ | {_OPENERS}(?:why|how(?!~many~times)|what|which|who|is|are|does|did|shall|(?:do|would)~(?:you|we|i)
    |(?:should|can|could|will)~(?:we|i|it))\b"""
)
_REPORTED = _pattern(
    r"""\b(?:says?|said|wrote|states?|reads?|claims?|insists?|thinks|told~(?:me|us)|tells?~(?:me|us)
    |according~to|suggest(?:s|ed))\b"""
)
_PASSING = _pattern(
    r"""\b(?:for~now|right~now|(?:just~)?this~(?:time|once)|today(?!~on)|tonight|for~the~(?:moment|time~being)|yet
    |(?:for|in|during|of)~this~(?:one|chat|session|conversation|task|pr|change|ticket|refactor|function|case)
    |maybe|might|perhaps|probably|kidding|lol)\b"""
)
_FORETELLS = _pattern(
    rf"""(?:it|it'll|that|this|they|there|i|i'll|i'm|we'll|we~(?:will|might|may|could))\b(?!~(?:want|need))
    | the\b(?!.*\b(?:{_MUST}|always|never|is|goes|go)\b)"""
)
_ASKS = _pattern(
    rf"(?:you|we)~{_MUST}|i(?:~want|'d~like)|(?:can|could)~you|let's|don't|do~not|no\s|{_VERB}\b(?!~\w+ed\b)"
)
_NOT_A_VERB = (_GRAMMAR - {"be", "do", "have", "let"}) | _words(
    """mind got gotten saw seen heard knew known thought said meant went gone did done made had ran came took
    found felt understood wrote written told gave broke broken built kept left lost sent gonna good nice great fun
    happy glad fine true false null empty zero slow late enough better worth down wrong right ok full gotta"""
)
_INFLECTED = re.compile(r"(?<![e])(?<!emb)ed$|(?<=...)ing$|(?<![su])(?<!alia)s$")
_NO_MEANING = _words("please pls plz always ever you should must we a an the to")


def instructions_in(text: str) -> list[str]:
    """The sentences that are standing instructions, constraints on the work, or corrections."""
    found = []
    for sentence, follows_no, before in _statements(text):
        is_rule = _rule_start(sentence.masked, follows_no) is not None
        if is_rule or _constrains(sentence.masked, follows_no):
            if _names_something(sentence.text):
                found.append(sentence.text)
            elif is_rule and _names_something(before):
                found.append(f"{before} {sentence.text}")
    return [*dict.fromkeys(found)]


def rules_in(text: str) -> list[str]:
    """Those that are meant to outlast the chat, in the person's words. When in doubt, it leaves one out."""
    found = []
    for sentence, follows_no, before in _statements(text):
        start = _rule_start(sentence.masked, follows_no)
        if (
            start is None
            or _PASSING.search(sentence.masked, start)
            or _REPORTED.search(sentence.masked[:start])
        ):
            continue
        if sentence.doubtful and not _LASTING.search(sentence.masked):
            continue
        if _names_something(rule := sentence.text[start:]):
            found.append(rule.removesuffix(")") if sentence.text[:start].endswith("(") else rule)
        elif _names_something(whole := sentence.text if start else f"{before} {rule}"):
            found.append(whole)  # "Never do that again" needs what came before it
    return [*dict.fromkeys(found)]


def gist(rule: str) -> str:
    """What two wordings of one rule share, if they differ only in case, punctuation and manners."""
    rule = _LASTING.sub("", rule.replace("’", "'")).strip()
    rule = re.sub(r"(?i)\b(?:don'?t|do not)\b", "never", rule)
    rule = re.sub(r"(?i)\b(?:instead of|rather than)\b", "not", rule)
    start = 0 if re.match(r"(?i)no \w", rule) and ", " not in rule else _after_openers(rule, 0)
    words = re.findall(r"[\w+#]+", rule[start:].lower())
    return " ".join(word for word in words if word not in _NO_MEANING)


def gists(rule: str) -> set[str]:
    """Those of a stored rule as a whole, and of each of its sentences."""
    rule = rule[: limits.TURN_END_CHARACTERS_MAX]
    return {*map(gist, (rule, *re.split(r"(?<=[.!;])\s+|\n", rule)))}


def topic(rule: str) -> list[str]:
    """The rule's telling words, in order."""
    return [word for word in gist(rule).split() if word in ("never", "not", "no") or word not in _GRAMMAR]


def _statements(text: str) -> Iterator[tuple[Sentence, bool, str]]:
    """Each of the person's own that is no question, whether it follows a no, and the sentence before it."""
    before = ""
    for sentence in sentences(text):
        if not _QUESTION.match(sentence.masked):
            follows_no = _SAYS_NO.match(sentence.masked) or (_SAYS_NO.match(before) and is_filler(before))
            yield sentence, bool(follows_no), before
        before = sentence.text


def _clauses(sentence: str) -> Iterator[tuple[int, int]]:
    """Where each begins, and where it does after such words as "ok" and "please"."""
    for start in (0, *(found.end() for found in _CLAUSE_BREAK.finditer(sentence))):
        yield start, _after_openers(sentence, start)


def _after_openers(sentence: str, start: int) -> int:
    found = _OPENING.match(sentence, start)
    return found.end() if found else start


def _rule_start(sentence: str, follows_no: bool) -> int | None:
    """Where the rule begins, after any request for the moment that shares its sentence."""
    first = _after_openers(sentence, 0)
    if follows_no and _CORRECTIONS.match(sentence, first):
        return 0
    clauses = [*_clauses(sentence)]
    for (start, bare), end in zip(
        clauses, (*(start for start, _ in clauses[1:]), len(sentence)), strict=True
    ):
        lasting = _LASTING.search(sentence, bare, end)
        if lasting:
            if not _is_asked(sentence, bare, lasting):
                continue
        elif not _is_worded_as_rule(sentence, start, bare):
            continue
        # In "the jobs start, but never finish", the second verb has the first one's subject.
        joined = sentence.startswith(("and ", "but "), start) and sentence.startswith(
            ("always", "never"), bare
        )
        if bare > first and joined and _SUBJECT.match(sentence, first):
            continue
        # "Use tabs, always" and "use tabs and never spaces" are whole only with their first part.
        trails = lasting and not _WORD.search(sentence, lasting.end()) and lasting.start() == bare
        if bare <= first or trails or _CONDITION.match(sentence) or sentence[:start].rstrip().endswith(":"):
            return 0
        return bare
    return None


def _is_asked(sentence: str, clause: int, lasting: re.Match[str]) -> bool:
    """Whether a clause with such words as "from now on" asks for something, and does not only foretell it."""
    if lasting.start() == clause:
        return not _FORETELLS.match(sentence, _after_openers(sentence, lasting.end()))
    return _commands(_ASKS.match(sentence, clause))


def _is_worded_as_rule(sentence: str, start: int, bare: int) -> bool:
    if _ANNOUNCED.search(sentence, start, bare + len("that our ")):
        return True
    return any(_commands(rule.match(sentence, bare)) for rule in _RULES)


def _constrains(sentence: str, follows_no: bool) -> bool:
    if follows_no and _CONTRAST.search(sentence, _after_openers(sentence, 0)):
        return True
    return any(_commands(_CONSTRAINTS.match(sentence, bare)) for _, bare in _clauses(sentence))


def _commands(found: re.Match[str] | None) -> bool:
    """Whether there is a match, and its verb, if it has one, is not as in "always crashes" or "never mind"."""
    verb = (found.groupdict().get("verb") or "").lower() if found else ""
    return bool(found) and verb not in _NOT_A_VERB and not _INFLECTED.search(verb)


def _names_something(sentence: str) -> bool:
    return not all(
        _is_empty(word) or word in ("always", "time") for word in _words_of(_LASTING.sub("", sentence))
    )
