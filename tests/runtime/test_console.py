import pytest
from rich.console import Console

from minbert.training.monitor.display import Display


@pytest.mark.parametrize("has_widgets", [True, False])
def test_a_notebook_gets_a_bar_only_if_it_can_draw_one(monkeypatch, has_widgets):
    notebook = Console(force_jupyter=True, force_interactive=False)
    monkeypatch.setattr("minbert.training.monitor.display.stderr", lambda: notebook)
    monkeypatch.setattr("minbert.runtime.console.find_spec", lambda name: object() if has_widgets else None)
    assert Display(0).live == has_widgets
