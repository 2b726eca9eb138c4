"""`report`: score a model again, and write its page."""

from collections.abc import Mapping
from pathlib import Path

from minbert.inference.evaluation import run_and_score
from minbert.inference.labelled import dev_or_given
from minbert.inference.loading import open_predictor
from minbert.inference.predictor import say_cut
from minbert.report.page import read_history, require_page_name, write_report
from minbert.spec.stored import REPORT_FILE, read_spec


def report(folder: Path, out: Path | None, files: Mapping[str, str], device: str = "auto") -> Path:
    spec, out = read_spec(folder), require_page_name(out or folder / REPORT_FILE)
    read_history(folder)  # what is missing shows before the wait
    rows = dev_or_given(folder, spec, files, "Give each task a labelled file with --dev TASK=FILE.")
    scored = run_and_score(open_predictor(folder, device), rows)
    say_cut(scored.cut, spec.max_length)
    write_report(folder, spec, scored, out, given=files)
    return out
