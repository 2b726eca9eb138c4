"""The steps of `init`, in order."""

import os
from collections.abc import Sequence
from pathlib import Path

from minbert.errors import MinbertError
from minbert.guess.discover import Location, absolute, discover
from minbert.guess.encoder import choose_encoder, choose_max_length
from minbert.guess.groups import group_tables
from minbert.guess.label_names import read_name_list
from minbert.guess.layout import Hints
from minbert.guess.proposal import Proposal, one_line
from minbert.guess.render import render
from minbert.guess.sample import Sample, read_sample
from minbert.guess.tasks import plan_tasks


def init(
    files: Sequence[Path],
    out: Path,
    *,
    text: Sequence[str | int] = (),
    label: Sequence[str | int] = (),
    label_names: Path | None = None,
    sheet: str | None = None,
) -> Proposal:
    """Write a config for these tables, or the tables in these folders, to `out`, which must not exist.

    `text` and `label` are names or 1-based positions. Each replaces the guess in the tables that have it.
    """
    if os.path.lexists(out):
        raise MinbertError(f"{out} already exists. Delete it, or name another file with --out.")
    proposal = Proposal()
    given = read_name_list(absolute(label_names)) if label_names else None
    locations, name_lists = discover([path for path in files if path != label_names], sheet)
    names = [ref for ref in (*text, *label) if isinstance(ref, str) and not ref.isdecimal()]
    samples = _read_samples(locations, names, proposal)
    hints = Hints(text, label, given.count if given else 0, not all(s.has_header for s in samples))
    hints.check(samples)
    groups = group_tables(samples, hints, proposal)
    tasks = plan_tasks(groups, given, [read_name_list(path) for path in name_lists], proposal)
    layouts = [group.layout for group in groups]
    encoder, max_length = choose_encoder(layouts, proposal), choose_max_length(layouts, proposal)
    _create(out, render(tasks, encoder, max_length, out.parent.resolve()))
    return proposal


def _read_samples(locations: Sequence[Location], names: Sequence[str], proposal: Proposal) -> list[Sample]:
    samples, errors = [], []
    for location in locations:
        try:
            samples.append(read_sample(location, names))
        except MinbertError as error:
            if location.must_be_table:
                raise
            errors.append(error)
            proposal.guess(f"Left out {location}, which is not a table that can be read: {error}")
    if not samples:
        raise errors[0]
    return samples


def _create(out: Path, config: str) -> None:
    try:
        content = config.encode()
    except UnicodeEncodeError as error:
        line = config.split("\n")[config.count("\n", 0, error.start)]
        raise MinbertError(
            f"A config cannot hold a path that is not UTF-8 ({one_line(line)}). Rename it."
        ) from None
    created = False
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("xb") as file:  # the file may have appeared since the first look
            created = True
            file.write(content)
    except OSError as error:
        if created:
            out.unlink()
        raise MinbertError(
            f"Could not write {out}: {error.strerror}. Name another file with --out."
        ) from error
