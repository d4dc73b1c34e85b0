"""The built site, as a reader without a network sees it. Run `make docs`, then `pytest -m site`."""

import os
import shutil

import pytest

from tests.browser import FAULTS, chromium, find_faults, offline_page, serve
from tools import NBS
from tools.docs import SITE
from tools.pages import notebooks

pytestmark = pytest.mark.site


@pytest.fixture(scope="module")
def browser():
    assert (SITE / "index.html").exists(), "run `make docs` first"
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def faults(browser):
    return find_faults(browser, SITE)


@pytest.fixture
def visit(browser):
    """Open a page of the site. Any fault while it is open fails the test."""
    reported = []
    with serve(SITE) as base:
        page = offline_page(browser, lambda *fault: reported.append(fault))

        def go(name):
            page.goto(base + name)
            return page

        yield go
        page.close()
    assert reported == []


def test_each_notebook_is_one_page():
    pages = {path.relative_to(SITE) for path in SITE.rglob("*.html")}
    assert pages == {path.relative_to(NBS).with_suffix(".html") for path in notebooks()}


@pytest.mark.parametrize("kind", FAULTS)
def test_no_page_has(faults, kind):
    assert not faults[kind], "\n".join(faults[kind])


def test_maths_on_a_nested_page_has_its_fonts(visit):
    page = visit("space/gaussian.html")
    assert page.locator(".katex-display").count() > 0
    loaded = page.evaluate(
        "document.fonts.ready.then((f) => [...f].filter((e) => e.status == 'loaded')"
        ".map((e) => e.family))"
    )
    assert {"KaTeX_Main", "KaTeX_Math"} <= set(loaded)


def test_search_leads_from_one_nested_page_to_another(visit):
    page = visit("base/checks.html")
    page.locator("#quarto-search button").first.click()
    page.locator("input.aa-Input").fill("Cameron")
    page.locator(".aa-Item a[href*='space/gaussian.html']").first.click()
    page.wait_for_url("**/book/space/gaussian.html*")
    assert "Cameron" in page.locator("main").inner_text()


def test_library_code_is_shown_once(visit):
    text = visit("space/gaussian.html").locator("main").inner_text()
    assert text.count("class GaussianMeasure") == text.count("def sample(") == 1
    assert "#|" not in text


@pytest.mark.parametrize(
    ("kinds", "html"),
    [
        ([], r'<span class="math inline">\alpha^2</span> <a href="#planted">up</a>'),
        (["raw TeX"], r"Let $x$ be small."),
        (["raw TeX"], r"Let \lambda be small."),
        (["KaTeX error"], r'<span class="math inline">\frac{1}{</span>'),
        (["KaTeX error"], r'<span class="math display">1+\nosuchcommand</span>'),
        (["dead link"], '<a href="nowhere.html">link</a>'),
        (["dead link"], '<a href="/space/gaussian.html">link</a>'),
        (["dead link"], '<a href="https://github.com/infmf/infmf">source</a>'),
        (["dead anchor"], '<a href="gaussian.html#nowhere">link</a>'),
        (["missing image", "missing file"], '<img src="nowhere.png">'),
        (["other host"], '<script src="ELSEWHERE/assets/katex/dist/katex.min.js"></script>'),
        (["other host"], '<script>fetch("ELSEWHERE/search.json").catch(() => {})</script>'),
        (["other host"], '<link rel="stylesheet" href="ELSEWHERE/fonts.css">'),
        (["script error"], "<script>nosuchfunction()</script>"),
        (["litter"], '<pre class="printed"> 40%|####      | 4/10 [00:01, 3.9it/s]</pre>'),
        (["litter"], '<pre class="printed">RuntimeWarning: overflow in exp</pre>'),
    ],
)
def test_a_planted_fault_is_found(browser, tmp_path, kinds, html):
    site = shutil.copytree(SITE, tmp_path / "site", copy_function=os.symlink)
    page = site / "space" / "gaussian.html"
    clean = page.read_text(encoding="utf-8")
    page.unlink()
    # A second server of our own stands for the other host.
    with serve(site) as elsewhere:
        planted = f'<div id="planted">{html.replace("ELSEWHERE/", elsewhere)}</div></main>'
        page.write_text(clean.replace("</main>", planted), encoding="utf-8")
        found = find_faults(browser, site, ["space/gaussian.html"])
    assert [kind for kind in FAULTS if found[kind]] == kinds
