"""What `init` returns."""

from dataclasses import dataclass
from html import escape
from typing import Any


@dataclass(frozen=True, repr=False)
class Proposal:
    """A config for some labelled tables, and how it was arrived at."""

    toml: str  # its paths start from the folder of `out`, or else from the working folder
    config: dict[str, Any]  # the same keys for `minbert.train`, with absolute paths or the frame itself
    guesses: list[str]  # what was guessed, and why
    choices: list[str]  # what is the user's to decide, and how
    doubts: list[str]  # those of the choices that are between two readings of a table

    def __str__(self) -> str:
        return "\n".join(title + "".join(f"\n- {s}" for s in said) + "\n" for title, said in self._sections())

    def __repr__(self) -> str:
        return f"{self}\n{self.toml}"

    def _repr_html_(self) -> str:
        html = ""
        for title, said in self._sections():
            html += f"<b>{title}</b><ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in said)}</ul>"
        return f'{html}<pre style="font-family: monospace">{escape(self.toml)}</pre>'

    def _sections(self) -> list[tuple[str, list[str]]]:
        sections = [
            ("Could be read two ways:", self.doubts),
            ("Guessed:", self.guesses),
            ("Yours to choose:", [choice for choice in self.choices if choice not in self.doubts]),
        ]
        return [(title, said) for title, said in sections if said]
