"""The book's sources: the sidebar, the API reference, and notebooks turned into Markdown."""

import base64
import configparser
import inspect
import re
import subprocess
import sys
import tomllib
from collections import Counter

import nbformat
import pytest
import yaml
from execnb.nbio import read_nb
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import infmf
import infmf.curse
from tools import NBS, ROOT, docs
from tools.pages import EXPORTS, GitHubPage, QuartoPage, directives, notebooks, relink


def test_sidebar_lists_every_notebook_once():
    def pages(entry):
        if isinstance(entry, str):
            return [entry]
        own = [entry["href"]] if "href" in entry else []
        return own + [page for child in entry.get("contents", []) for page in pages(child)]

    sidebar = yaml.safe_load((NBS / "sidebar.yml").read_bytes())["website"]["sidebar"]
    assert Counter(pages(sidebar)) == Counter(p.relative_to(NBS).as_posix() for p in notebooks())


def test_every_committed_figure_is_on_a_page():
    text = "".join(path.read_text(encoding="utf-8") for path in notebooks())
    figures = {path.stem for path in (ROOT / "paper_figures").glob("*.ipynb")}
    assert figures == set(re.findall(r"paper_figures/results/(\w+)\.png", text))


def test_every_plot_is_saved_with_its_page():
    for path in notebooks():
        for cell in read_nb(path).cells:
            shown = cell.cell_type == "code" and not directives(cell).keys() & {*EXPORTS, "hide"}
            if shown and "plt.subplot" in cell.source:
                assert any("image/png" in out.get("data", {}) for out in cell.outputs), path.name


def test_no_page_is_saved_with_a_warning():
    for path in notebooks():
        for cell in read_nb(path).cells:
            printed = "".join("".join(out.get("text", "")) for out in cell.get("outputs", []))
            assert not re.search(r":\d+: \w*Warning: ", printed), path.name


def test_version_is_the_same_everywhere():
    settings = configparser.ConfigParser()
    settings.read(ROOT / "settings.ini")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    stated = {settings["DEFAULT"]["version"], project["version"], citation["version"]}
    assert stated == {infmf.__version__}


def test_reference_has_every_public_name_and_method():
    # In a process of its own, since running a page starts an IPython shell.
    page = "GitHubPage(NBS / 'guide/api.ipynb', NBS / 'unused.md', str)"
    code = f"from tools.pages import *; print({page}.markdown())"
    text = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    expected = set()
    for package in (infmf, infmf.curse):
        for name in package.__all__:
            item = getattr(package, name)
            if not name.startswith("_") and not inspect.ismodule(item):
                expected.add(name)
            for key, member in inspect.getmembers(item) if inspect.isclass(item) else []:
                origin = getattr(getattr(member, "fget", member), "__module__", None) or ""
                is_method = inspect.isroutine(member) or isinstance(member, property)
                if is_method and origin.startswith("infmf") and not key.startswith("_"):
                    expected.add(f"{name}.{key}")
    assert {"pda", "Spectrum.brownian", "MeanFieldRegressor.fit"} <= expected
    assert expected <= set(re.findall(r"(?:### |```python\n)([\w.]+)", text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[a](x.ipynb#top) ![b $y$](../y.png)", "[a](nbs/x.ipynb#top) ![b $y$](nbs/../y.png)"),
        ("[`f`](x.ipynb)", "[`f`](nbs/x.ipynb)"),
        ("[a](https://example.org/x) [b](#top)", None),
        ("`p[g](x)`, $p[g](x)$ and\n$$\np[g](x)\n$$", None),
        ("```python\nf[0](x)\n```", None),
    ],
)
def test_only_relative_links_are_moved(text, expected):
    assert relink(text, lambda file: f"nbs/{file}") == (expected or text)


def page_of(kind, folder, *cells):
    title = new_markdown_cell("# The $T_K$ page: a title\n\n> A summary.\n\nThe rest.")
    nbformat.write(new_notebook(cells=[title, *cells]), folder / "page.ipynb")
    return kind(folder / "page.ipynb", folder / "page.md", str).markdown()


def test_module_page(tmp_path):
    plot = new_output("display_data", {"image/png": base64.b64encode(b"pixels").decode()})
    text = page_of(
        QuartoPage,
        tmp_path,
        new_code_cell("#| default_exp space.demo"),
        new_code_cell("#| export\nimport numpy"),
        new_code_cell("#| export\ndef _helper(): ..."),
        new_code_cell("#| exports\ndef shown(): ..."),
        new_code_cell("#| hide\nsecret", outputs=[new_output("stream", text="secret")]),
        new_code_cell("#| echo: false\ndraw()", outputs=[plot]),
    )
    _, front, body = text.split("---\n")
    assert yaml.safe_load(front) == {"title": "The $T_K$ page: a title", "subtitle": "A summary."}
    assert re.findall(r"<details ?(\w*)>|def (\w+)", body) == [
        ("", ""),
        ("", "_helper"),
        ("open", ""),
        ("", "shown"),
    ]
    assert "The rest." in body and "{#space.demo.shown}" in body
    assert not re.search(r"numpy|secret|draw|#\|", body)
    assert (tmp_path / re.search(r"!\[\]\((.+?)\)", body)[1]).read_bytes() == b"pixels"


def test_punctuation_joins_its_formula_on_the_site(tmp_path):
    cell = new_markdown_cell("If $a$, then $b$ or `$c$.` and $$d$$.")
    assert r"If $a\text{,}$ then $b$ or `$c$.` and $$d$$." in page_of(QuartoPage, tmp_path, cell)


def test_guide_keeps_its_imports_and_output(tmp_path):
    printed = new_output("stream", text="```\n")
    cells = new_code_cell("import infmf"), new_code_cell("print(ticks)", outputs=[printed])
    text = page_of(GitHubPage, tmp_path, *cells)
    assert text.endswith(
        "import infmf\n```\n\n```python\nprint(ticks)\n```\n\n````text\n```\n````\n"
    )


def test_missing_quarto_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="Install it from its home"):
        docs.program("quarto", "quarto", "its home")
    (tmp_path / "quarto").touch(mode=0o755)
    assert docs.program("quarto", "quarto", "its home") == [str(tmp_path / "quarto")]
