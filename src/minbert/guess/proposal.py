"""What `init` has to say about the config that it wrote."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Proposal:
    guesses: list[str] = field(default_factory=list)  # what was guessed, and why
    choices: list[str] = field(default_factory=list)  # what is the user's to decide, and how

    def guess(self, sentence: str) -> None:
        _add(self.guesses, sentence)

    def choice(self, sentence: str) -> None:
        _add(self.choices, sentence)

    def extend(self, other: "Proposal") -> None:
        for sentence in other.guesses:
            self.guess(sentence)
        for sentence in other.choices:
            self.choice(sentence)


def one_line(text: str) -> str:
    """Names come from users' files, and a control character would end a comment or drive a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed(items: Iterable[str], limit: int = 6) -> str:
    """`a, b and c`, or `a, b and 9 more`."""
    shown = list(items)
    if len(shown) > limit:
        shown[limit - 1 :] = [f"{len(shown) - limit + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _add(sentences: list[str], sentence: str) -> None:
    if (line := one_line(sentence)) not in sentences:
        sentences.append(line)
