"""The manual's examples run. A block after the line `<!-- not run -->` is only compiled."""

import ast
import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import onlinelin

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]+)[^)]*\)")
MODULES = [
    module.name
    for module in pkgutil.walk_packages(onlinelin.__path__, "onlinelin.")
    if ">>>" in Path(module.module_finder.find_spec(module.name).origin).read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(), {"__name__": "__main__"}
    for skipped, block in BLOCK.findall(text):
        code = compile(
            block, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if skipped else 0
        )
        if not skipped:
            exec(code, namespace)
    assert [link for link in LINK.findall(text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(module))
    assert results.attempted
    assert not results.failed
