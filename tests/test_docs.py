import re
import runpy
from pathlib import Path

import pytest

from nitlm.study.load import load_study
from tests.support.studies import rows, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for page in PAGES for block in pattern.findall(page.read_text(encoding="utf-8"))]


def test_the_key_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"]()


@pytest.mark.parametrize("study", [b for b in blocks("toml") if b.startswith("seed")], ids=len)
def test_example_studies_are_valid(study, tmp_path):
    assert load_study(write(tmp_path, study)).study.sites


def test_example_queries_run(store):
    assert blocks("sql")
    for sql in blocks("sql"):
        assert rows(sql) == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
