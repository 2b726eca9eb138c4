"""What `discover` gives back."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from minbert.data.output_columns import OF_DISCOVER
from minbert.discover.find import Found, Theme
from minbert.discover.grouping import Membership
from minbert.discover.source import BLANK, Source
from minbert.discover.workbook import codebook_rows, write_codebook
from minbert.errors import MinbertError
from minbert.predict.predictor import WINDOW_ROWS
from minbert.report.listing import Listing, Shown
from minbert.runtime.console import counted
from minbert.runtime.home import expanded
from minbert.tables import Cell, write_table
from minbert.tables.write import check_target
from minbert.tasks.classes import Classes

PAGES, WORKBOOK, TABLES = (".html", ".htm"), ".xlsx", (".csv", ".tsv", ".parquet", ".jsonl")


@dataclass(frozen=True, repr=False)
class Themes(Shown):
    """The themes of a table. Print it, or read `themes`, `labels` and `codebook`."""

    _source: Source
    _found: Found
    _known: Classes | None  # a model's classes, beside which these themes are new
    written: list[Path] = field(default_factory=list)  # by `save`, each under the name that it got

    def __repr__(self) -> str:
        return f"Themes({[theme.name for theme in self.themes]})"

    @property
    def themes(self) -> list[Theme]:
        """Each has a `name`, a `parent`, its telling `words`, its number of `rows` and typical `examples`."""
        return self._found.themes

    @cached_property
    def labels(self) -> list[list[str]]:
        """For each row, the names of its themes, the closest first."""
        return [[self.themes[i].name for i in membership.groups] for membership in self._memberships()]

    @property
    def codebook(self) -> list[dict[str, Cell]]:
        """The workbook's rows, which a config takes as a task's `codebook`."""
        return codebook_rows(self.themes, self._source.reference, self._known)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a codebook (.xlsx), a page (.html), or the rows with their themes (.csv and others)."""
        self.written.append(self._write(check_name(Path(expanded(path)))))
        return self.written[-1]

    def _write(self, out: Path) -> Path:
        if out.suffix.lower() == WORKBOOK:
            return write_codebook(self.codebook, out)
        if out.suffix.lower() in TABLES:
            return self._write_rows(out)

        from minbert.discover.page import write_page

        return write_page(self._found, self._source, self._summary(), out)

    def _memberships(self) -> Iterator[Membership]:
        for text in self._source.of_row.tolist():
            yield Membership() if text == BLANK else self._found.memberships[text]

    def _write_rows(self, out: Path) -> Path:
        self._source.column.require_free(OF_DISCOVER)
        table = self._source.column.table
        pairs = zip(table.rows(), self._memberships(), strict=True)
        rows = ([*row.cells, *self._cells(membership)] for row, membership in pairs)
        with write_table(out, [*table.columns, *OF_DISCOVER]) as write:
            while chunk := list(islice(rows, WINDOW_ROWS)):
                write(chunk)
        return write.path or out

    def _cells(self, membership: Membership) -> list[Cell]:
        if not membership.groups:
            return [None] * len(OF_DISCOVER)
        (first, *others), similarity = (self.themes[i] for i in membership.groups), membership.similarities[0]
        further = ", ".join(theme.name for theme in others)
        return [first.name, first.parent, further or None, similarity and round(similarity, 3)]

    def _summary(self) -> str:
        repeats, memberships = self._source.repeats, self._found.memberships
        rows = f"{counted(int(repeats.sum()), 'row')} with a text"
        none = int(repeats[[not membership.groups for membership in memberships]].sum())
        several = int(repeats[[len(membership.groups) > 1 for membership in memberships]].sum())
        if not self.themes:
            return f"Found nothing new in {rows}: the model's classes cover every group of them."
        if self._known:
            new = counted(len(self.themes), "theme")
            return (
                f"Found {new} that the model may lack, in {repeats.sum() - none:,} of {rows}. "
                "The clearest come first."
            )
        sentences = [f"Found {counted(len(self.themes), 'theme')} in {rows}."]
        sentences += [f"{counted(several, 'row has', 'rows have')} several."] if several else []
        sentences += [f"{counted(none, 'row fits', 'rows fit')} none."] if none else []
        return " ".join(sentences)

    def _parts(self) -> Iterator[Listing | str]:
        yield self._summary()
        has_parents = any(theme.parent for theme in self.themes)
        rows = [
            [theme.name, f"{theme.rows:,}", *[theme.parent or ""] * has_parents, ", ".join(theme.words)]
            for theme in self.themes
        ]
        if rows:
            yield Listing("", ["theme", "rows", *["parent"] * has_parents, "words"], rows)


def check_name(out: Path) -> Path:
    """Refuse a place that nothing can be written to, before the wait for the themes."""
    if out.suffix.lower() not in (*PAGES, WORKBOOK, *TABLES):
        raise MinbertError(
            f"{out}: cannot tell what to write. End the name with {WORKBOOK} for a codebook, .html for a "
            f"page, or one of {', '.join(TABLES)} for the rows with their themes."
        )
    check_target(out.with_suffix(".csv") if out.suffix.lower() in PAGES and not out.is_dir() else out)
    return out
