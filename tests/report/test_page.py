"""The page, in real Chromium."""

import shutil
from urllib.parse import unquote

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import mrscale
from tests.support import MINICLUSTER, cli

HOSTILE = "<script>document.title='run'</script><img src=http://x.example/a> $x$ &amp;"
CHARTS = ["fit", "forecast", "scaling", "timelines", "rivals", "scenarios", "effects"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of a real study, in a playbook whose texts are all markup or formulas."""
    study = shutil.copytree(MINICLUSTER, tmp_path_factory.mktemp("report") / "study")
    manifest = study / "study.yaml"
    added = f'  scenarios: [{{name: "{HOSTILE}", quick: true}}, {{name: =1+1, quick: true}}]\n'
    text = manifest.read_text().replace("playbook:\n", f"playbook:\n{added}")
    manifest.write_text(text.replace("hadoop: {}", "hadoop: {db.password: 90817263, a.b: hunter2}"))
    result = cli("report", study, "-o", study.parent / "my page.html", "--title", HOSTILE)
    assert result.returncode == 0, result.stderr
    return study.parent / "my page.html"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        # No name resolves, so that nothing leaves this machine whatever the page or browser wants.
        unresolved = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(executable_path=program, args=[unresolved], timeout=0)


@pytest.fixture
def page(browser, report):
    opened = browser.new_page(viewport={"width": 1366, "height": 768})
    opened.set_default_timeout(0)
    opened.asked, opened.complaints = [], []
    opened.on("request", lambda request: opened.asked.append(request.url))
    opened.on("console", lambda message: opened.complaints.append(message.text))
    opened.goto(report.as_uri())
    yield opened
    opened.close()


def test_it_loads_nothing_and_starts_with_the_answer(page, report):
    assert page.asked == [report.as_uri()] and not page.complaints
    forecast = pd.read_csv(report.with_name("my page-files") / "forecast.csv")
    knee = forecast.loc[(forecast.nodes * forecast.makespan_s**2).idxmin()]
    answer, box = page.inner_text("#answer"), page.locator("#answer").bounding_box()
    assert answer.startswith(f"On {knee.nodes} nodes, the job takes about {knee.makespan_s:.1f} s")
    assert box["y"] + box["height"] < 768


def test_each_chart_is_drawn_and_saved_with_its_table(page, report):
    for name in CHARTS:
        assert page.locator(f"#{name} svg").bounding_box()["width"] > 600
    assert "held out" in page.text_content("#fit svg")
    assert "Real: " in page.text_content("#timelines svg")
    links = page.eval_on_selector_all(".files a", "all => all.map(a => a.getAttribute('href'))")
    starts = {".svg": b"<?xml", ".png": b"\x89PNG", ".pdf": b"%PDF", ".csv": b""}
    files = [report.parent / unquote(link) for link in links]
    assert all(file.read_bytes().startswith(starts[file.suffix]) for file in files)
    assert {f"{name}.{kind}" for name in CHARTS for kind in ("svg", "png", "pdf")} < {
        file.name for file in files
    }
    ids = page.eval_on_selector_all("[id]", "all => all.map(one => one.id)")
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(("media", "width"), [("screen", 1366), ("screen", 390), ("print", 673)])
def test_nothing_sticks_out_of_a_screen_or_a_sheet_of_a4(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_users_text_stays_text_and_secrets_stay_out(page, report):
    assert page.inner_text("h1") == HOSTILE and page.title().startswith(HOSTILE)
    assert page.locator("script, img").count() == 0
    assert "<script>" in page.text_content("#scenarios svg")
    assert "'=1+1," in (report.with_name("my page-files") / "scenarios.csv").read_text()
    text = report.read_text()
    assert "db.password" in text and "90817263" not in text and "hunter2" not in text


def test_a_job_named_in_markup_titles_its_page_as_text(tmp_path):
    (history,) = (MINICLUSTER.parent / "history" / "json").glob("*.jhist")
    renamed = history.read_text().replace('"jobName":"json"', '"jobName":"<script>"')
    (tmp_path / history.name).write_text(renamed)
    page = mrscale.write_report(tmp_path / history.name, output=tmp_path / "p.html", nodes=[2, 8])
    assert "<h1>&lt;script&gt;</h1>" in page.read_text() and "<script" not in page.read_text()
    assert "unvalidated" in page.read_text() and "Real: " in page.read_text()


def test_a_hand_written_profile_of_a_map_only_job_has_a_page(write, tmp_path):
    text = (
        "job: {maps: 9, reduces: 0, input_bytes: 1g, map_fixed_s: 9}\nplatform: {cores_per_node: 1}"
    )
    page = mrscale.write_report(write("p.yaml", text), output=tmp_path / "p.html", nodes=1)
    assert "No measurement stands behind this" in page.read_text()
    with pytest.raises(mrscale.InputError, match=r"ends in \.html"):
        mrscale.write_report(tmp_path / "p.yaml", output=tmp_path / "p.yaml")
