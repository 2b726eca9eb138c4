"""What a mail holds besides its writer's words: HTML, the message that it answers, and a signature."""

import re
from collections.abc import Collection
from html.parser import HTMLParser

_BLOCKS = "p div br li tr td th ul ol table blockquote pre hr h1 h2 h3 h4 h5 h6 html body section article"
_UNSEEN = ("style", "script", "title", "xml")
_ELEMENTS = "|".join([*_BLOCKS.split(), *_UNSEEN, "a|b|i|u|em|strong|span|font|code|head|center|o:p"])
_BREAKS = frozenset(_BLOCKS.split())
_END_TAG = re.compile(rf"</({_ELEMENTS})\s?>", re.IGNORECASE)
_LONE_TAG = re.compile(r"<br ?/?>|\A\s*<(!doctype html|html[\s>])", re.IGNORECASE)
_MARKUP = re.compile(r"<(style|script|title)\b[^<]*|<[^<>]*>", re.IGNORECASE)
_REPLY = re.compile(
    r"^[> ]*(On .{1,200}\s?wrote ?:|Am .{1,200} schrieb.{0,100}:|Le .{1,200} a écrit ?:|El .{1,200} escribió:"
    r"|-{2,20} ?Original Message ?-{2,20}|(From|Von|De) ?: .{1,200}\n(Sent|Date|Gesendet|Envoyé) ?: )",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED_LINE = re.compile(r"^>[> ].*\n?", re.MULTILINE)
_SIGNATURE = re.compile(
    r"^(-- ?|Sent from my .{1,30}|Get Outlook for .{1,20}|((kind|best|warm|many) )?(regards|wishes),?|"
    r"(yours )?(sincerely|faithfully),?|(many )?thanks,|cheers,|"
    r"mit freundlichen grüßen,?|cordialement,?)\r?$",
    re.IGNORECASE | re.MULTILINE,
)


class _Words(HTMLParser):
    """Collects the lines that a browser would show. Those of a quotation start with ">", as in plain mail."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[bool, list[str]]] = [(False, [])]
        self._unseen: str | None = None
        self._quotations = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen = self._unseen or (tag if tag in _UNSEEN else None)
        self._quotations += tag == "blockquote"
        self._break(tag)

    def handle_endtag(self, tag: str) -> None:
        self._unseen = None if tag == self._unseen else self._unseen
        self._quotations = max(0, self._quotations - (tag == "blockquote"))
        self._break(tag)

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.lines[-1][1].append(data)

    def _break(self, tag: str) -> None:
        if tag in _BREAKS:
            self.lines.append((self._quotations > 0, []))


def is_html(text: str) -> bool:
    """A text that only mentions a tag, or has a "<" of its own, is not."""
    if "<" not in text:
        return False
    lower = text.lower()
    return bool(_LONE_TAG.search(text)) or any(f"<{name}" in lower for name in set(_END_TAG.findall(lower)))


def plain_text(text: str) -> str:
    """The words of HTML. Any other text comes back as it is."""
    if not is_html(text):
        return text
    words = _Words()
    words.feed(text.replace("<![", "<!-["))  # Outlook's <![if ...]> is a comment to a browser
    words.close()
    lines = ((is_quoted, " ".join("".join(parts).split())) for is_quoted, parts in words.lines)
    return "\n".join(f"> {line}" if is_quoted else line for is_quoted, line in lines if line)


def without_replies(text: str) -> str:
    """Without the earlier messages that it quotes, unless nothing else is there."""
    start = _REPLY.search(text)
    written = text[: start.start()] if start and text[: start.start()].strip() else _REPLY.sub("", text)
    written = _QUOTED_LINE.sub("", written)
    return written.strip() if written != text and written.strip() else text


def without_signature(text: str) -> str:
    start = _SIGNATURE.search(text)
    return (start and text[: start.start()].strip()) or text


_STEPS = {"html": plain_text, "replies": without_replies, "signatures": without_signature}


def stripped(text: str, parts: Collection[str]) -> str:
    """The text without the `parts` that `train.strip` names."""
    for part, step in _STEPS.items():
        text = step(text) if part in parts else text
    return text


def place_in_original(original: str, text: str, start: int, end: int) -> tuple[int, int]:
    """Where a word of a stripped text stood. One that was written with an entity gets an empty place."""
    if original.startswith(text):
        return start, end
    visible = _MARKUP.sub(lambda tag: " " * len(tag[0]), original)
    word = re.compile(re.escape(text[start:end]))
    places = [found.span() for found in word.finditer(visible)] or [(0, 0)]
    return places[min(len(word.findall(text[:start])), len(places) - 1)]
