"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import doctest
import re
import sys
from pathlib import Path

import pytest

import napari_llpd as nl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, request, tmp_path, monkeypatch):
    from napari.components import ViewerModel

    if '"dinov2"' in "".join(EXAMPLE.findall(text_of(page))):
        request.getfixturevalue("dinov2")
    monkeypatch.chdir(tmp_path)
    names = {"viewer": ViewerModel(), "__name__": "__main__"}
    for example in EXAMPLE.findall(text_of(page)):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("function", [nl.segment, nl.slic, nl.segment_hierarchy, nl.detect_target])
def test_docstring_examples_hold(function):
    (examples,) = doctest.DocTestFinder().find(
        function, globs=vars(sys.modules[function.__module__])
    )
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted
    assert not outcome.failed


def test_links_lead_to_files_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text_of(page)):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    for page in PAGES[1:]:
        assert f"(docs/{page.name})" in text_of(PAGES[0])


def settings_rows(group):
    """The lines of docs/reference.md for a group of settings."""
    defaults = group()
    for name, declared in group.declarations().items():
        accepted = declared.accepted.removeprefix("a ")
        yield f"| `{name}` | `{defaults[name]!r}` | {accepted} | {declared.help} |"


def test_the_reference_has_every_public_name_and_setting():
    reference = text_of(ROOT / "docs" / "reference.md")
    for name in nl.__all__:
        assert f"nl.{name}" in reference
        if name.endswith("Settings"):
            for row in settings_rows(getattr(nl, name)):
                assert row in reference
