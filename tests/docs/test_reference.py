"""The docs against the code."""

import json
import re
import tomllib
from pathlib import Path

import pytest
import typer

from minbert.cli import app
from minbert.config import schema
from minbert.config.files import read_draft

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SECTIONS = {
    "Top level": schema.Config,
    "`[tasks.NAME]`": schema.TaskConfig,
    "`[tasks.NAME.head]`": schema.HeadConfig,
    "`[tasks.NAME.branch]`": schema.Branch,
    "`[train]`": schema.TrainConfig,
    "`[train.sampler]`": schema.SamplerConfig,
    "`[train.weighting]`": schema.WeightingConfig,
    "`[[train.stages]]`": schema.Stage,
}


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("title", SECTIONS)
def test_the_reference_has_every_key_with_its_default(title):
    section = read(ROOT / "docs/config.md").split(f"## {title}\n")[1].split("\n## ")[0]
    documented = dict(re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\|", section, re.MULTILINE))
    plain = bool | int | float | str | tuple
    assert documented == {
        key: json.dumps(field.default) if isinstance(field.default, plain) else ""
        for key, field in SECTIONS[title].model_fields.items()
    }


def test_the_reference_has_every_command_with_its_options():
    commands = typer.main.get_command(app).commands
    commands |= {f"data {name}": command for name, command in commands.pop("data").commands.items()}
    rows = re.findall(r"^\| \[`([a-z -]+)`\].*?\| (.*) \|$", read(ROOT / "docs/commands.md"), re.MULTILINE)
    assert {name: set(re.findall(r"--[\w-]+", cells)) for name, cells in rows} == {
        name: {flag for p in command.params for flag in (*p.opts, *p.secondary_opts) if flag.startswith("--")}
        for name, command in commands.items()
    }


def test_install_commands_name_a_path_and_extras_that_exist():
    extras = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["optional-dependencies"]
    text = "".join(map(read, PAGES))
    assert set(",".join(re.findall(r"pip install '\.\[(.*?)\]'", text)).split(",")) <= set(extras)
    assert not re.search(r"pip install '?minbert(?!\S* @)", text)  # the name is not ours on PyPI


def test_the_example_config_is_valid():
    example = re.search(r"```toml\n(.*?)```", read(ROOT / "docs/config.md"), re.DOTALL)[1]
    assert list(read_draft(tomllib.loads(example)).validate().tasks) == ["sentiment", "similarity"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", read(linked), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_picture_of_the_architecture_has_every_package():
    contracts = tomllib.loads(read(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"]
    drawn = re.findall(r'font-weight="bold">(\w+)<', read(ROOT / "docs/architecture.svg"))
    assert drawn == re.findall(r"\w+", " ".join(contracts[0]["layers"]))
