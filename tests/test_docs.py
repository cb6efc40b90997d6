"""The manual matches the product. `python tests/test_docs.py` writes the commands page afresh."""

import re
from dataclasses import fields
from pathlib import Path

import click
import pytest

from operator_evals.cli.main import COMMANDS, main
from operator_evals.domain.production import ProductionSettings
from operator_evals.domain.settings import AgentSettings, GoogleSettings, JudgeSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_page():
    top = click.Context(
        main, info_name="operator-evals", terminal_width=96, **main.context_settings
    )
    parts = ["# Commands\n\nEach command prints its part of this page with `--help`."]
    for name in COMMANDS:
        command = main.get_command(top, name)
        text = command.get_help(click.Context(command, info_name=name, parent=top))
        parts.append(f"## {name}\n\n```text\n{text}\n```")
    return "\n\n".join(parts) + "\n"


def test_the_commands_page_is_current():
    assert (ROOT / "docs/commands.md").read_text(encoding="utf-8") == commands_page()


@pytest.mark.parametrize(
    "section", [AgentSettings, JudgeSettings, GoogleSettings, ProductionSettings]
)
def test_every_setting_is_in_the_reference(section):
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    names = {field.name for field in fields(section)} - {"production"}
    assert {name for name in names if f"`{name}`" not in page} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_work(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(commands_page(), encoding="utf-8")
