"""The sentences that `init` gathers as it goes."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Remarks:
    guesses: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def guess(self, sentence: str) -> None:
        self.guesses.append(one_line(sentence))

    def choice(self, sentence: str) -> None:
        self.choices.append(one_line(sentence))

    def doubt(self, sentence: str) -> None:
        """A choice between two readings of the table, which is shown before all else."""
        self.doubts.append(one_line(sentence))


def one_line(text: str) -> str:
    """Names come from users' files, and a control character would end a comment or drive a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed(items: Iterable[object], limit: int = 6) -> str:
    """`a, b and c`, or `a, b and 9 more`."""
    shown = [str(item) for item in items]
    if len(shown) > limit:
        shown[limit - 1 :] = [f"{len(shown) - limit + 1} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)
