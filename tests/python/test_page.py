"""The HTML report of 10,000 tests, in a real browser."""

import json
import shutil
import subprocess

import hwpolicy
import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = "tests/<img src=x onerror=alert(1)>.py::test_</script>{script}$&"
MACHINES = ["4xL4", "8xH100", "2xMI300X", "cpu", "T4", "A10G", "A100-80GB", "L40S"]
#: By a test's number. The first 1,000 are plain, so that a page in the list's order shows no gap.
NEEDS = {0: "fp4", 1: "hopper", 2: "sw.cuda >= 13"}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    tests = [{"id": HOSTILE, "needs": "musa"}]
    for number in range(9_999):
        needs = NEEDS.get(number % 10 if number >= 1000 else None, "cpu or not cpu")
        tests.append({"id": f"tests/test_{number // 500}.py::test_case[{number}]", "needs": needs})
    (folder / "all.jsonl").write_text("\n".join(map(json.dumps, tests)))
    (folder / "job.jsonl").write_text("\n".join(map(json.dumps, tests[:-3])))
    fleet = "tests = 'all.jsonl'\njob = [{ name = 'all', runner = '4xL4', tests = 'job.jsonl' }]\n"
    fleet += "".join(f"[[runner]]\nname = '{own}'\nmachine = '{own}'\n" for own in MACHINES)
    (folder / "fleet.toml").write_text(fleet)
    command = [hwpolicy._client.binary(), "fleet", "check", "fleet.toml", "--html=page.html"]
    assert subprocess.run(command, cwd=folder, capture_output=True).returncode == 1
    return (folder / "page.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the path")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, report):
    page = browser.new_page(viewport={"width": 1100, "height": 1400})
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(report)
    yield page
    page.close()
    assert errors == []


def shows(page, count):
    expect(page.locator("#count")).to_have_text(f"{min(count, 200)} of {count} shown")


def test_it_opens_on_the_gaps_by_kind_reason_and_file(page):
    assert page.locator("#kinds b").all_inner_texts() == ["2704", "901", "3", "900", "900", "10000"]
    shows(page, 2704)
    assert page.locator("#tests em").count() == 200
    hopper = page.locator("#reasons tr", has_text="needs hopper").locator("td").all_inner_texts()
    assert (hopper[0], hopper[2]) == ("900", "8xH100")
    assert page.locator("#files tr").first.inner_text().split() == ["153", "tests/test_19.py"]
    assert page.locator("#tests th").first.inner_text().startswith(HOSTILE)
    assert page.locator("img").count() == 0
    page.click("#more")
    assert page.locator("#tests tr").count() == 400


def test_the_filter_survives_a_reload_and_back(page):
    page.click("#kinds >> text=No runner can run")
    page.click("#files >> text=tests/test_19.py")
    shows(page, 50)
    page.fill("#text", " CASE[9990] ")
    shows(page, 1)
    page.reload()
    shows(page, 1)
    expect(page.locator("#text")).to_have_value(" CASE[9990] ")
    page.go_back()
    shows(page, 901)
    expect(page.locator("#text")).to_have_value("")
    page.go_forward()
    page.click("#chosen a")
    page.fill("#text", "")
    shows(page, 901)


def test_only_a_test_that_a_job_runs_is_green(page):
    page.click("#kinds >> text=No job selects")
    shows(page, 3)
    assert page.locator("#tests .runs").count() == 0 and page.locator("#tests .could").count() == 24
    page.click("#kinds >> text=All tests")
    shows(page, 10_000)
    assert page.locator("#tests tr").nth(1).locator(".runs").count() == 1
    assert "cpu or not cpu" not in page.locator("#tests").inner_text()


def test_names_stay_on_top_when_the_grid_is_scrolled_sideways(page):
    is_on_top = """() => {
      const grid = document.getElementById("grid"), name = grid.querySelector("tbody th");
      grid.scrollLeft = 700;
      name.scrollIntoView({ block: "center", inline: "nearest" });
      const box = name.getBoundingClientRect();
      const points = [0.1, 0.5, 0.9].map(part => [box.left + part * box.width, box.top + 5]);
      return grid.scrollLeft > 0
        && points.every(point => name.contains(document.elementFromPoint(...point)));
    }"""
    assert page.evaluate(is_on_top)
