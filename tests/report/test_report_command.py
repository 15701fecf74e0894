"""`yoke report` as a command: its files, its errors, and the data that it puts in the page."""

import json
import os
import re
from html.parser import HTMLParser

import pytest
from made_reports import EARLIER_REPORT, page_of, saved, troubled_report, yoke_report


def runs_in(page):
    return json.loads(re.search(r'id="runs">(.*?)</script>', page, re.DOTALL)[1])


def tags_in(page):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda *tag: tags.append(tag)
    parser.feed(page)
    return tags


def test_the_page_goes_to_the_file_or_to_stdout(tmp_path):
    result = yoke_report(EARLIER_REPORT, "-o", tmp_path / "run.html")
    assert (result.exit_code, result.stdout, result.stderr) == (0, b"", "")
    assert (tmp_path / "run.html").read_text() == page_of(EARLIER_REPORT)
    assert os.listdir(tmp_path) == ["run.html"]


def test_the_page_refers_to_nothing_outside_it():
    page = page_of(EARLIER_REPORT)
    links = [value for _, pairs in tags_in(page) for key, value in pairs if key in ("src", "href")]
    assert links == ["data:,"]
    assert re.findall(r"\w+://[^\"]*", page) == ["http://www.w3.org/2000/svg"]
    assert not re.search(r"\bimport\b|url\(", page)


def test_names_add_no_markup(tmp_path):
    name = '</script><img src=x onerror=alert(1)><!--<script>"runs"</script>'
    report = troubled_report()
    report["error"] = report["jobs"][0]["name"] = name
    page = page_of(saved(report, tmp_path / os.fsdecode(b"<b>\xff.json")))
    assert tags_in(page) == tags_in(page_of(EARLIER_REPORT))
    [run] = runs_in(page)
    assert run["error"] == run["jobs"][0]["name"] == name
    assert run["file"].endswith("/<b>\ufffd.json")


def test_an_earlier_report_gets_its_jobs_end_to_end():
    [run] = runs_in(page_of(EARLIER_REPORT))
    assert run["coarse"]
    v100, _, cpu = run["devices"]
    times_and_items = [(span[0], span[1], span[5]) for span in v100["spans"]]
    assert times_and_items == [(0, 5, 2_000_000), (5, 10, 1_000_000), (10, 14, 200_000)]
    assert v100["share"] == pytest.approx((10 * 0.75 + 4 * 0.5) / 14)
    assert cpu["sat_out"] == {"job": "Count", "jobs": 1, "reason": "the job has no code for it"}


def test_thousands_of_jobs_make_few_spans_and_lose_no_work(tmp_path):
    report = json.loads(EARLIER_REPORT.read_text())
    report["jobs"] = [report["jobs"][1]] * 3000
    [run] = runs_in(page_of(saved(report, tmp_path / "many.json")))
    spans = run["devices"][0]["spans"]
    assert 200 <= len(spans) <= 257
    assert sum(span[5] for span in spans) == pytest.approx(3000 * 200_000)
    assert sum(span[6] for span in spans) == pytest.approx(3000 * 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "needs a newer yoke"),
        ('"format": 1', '"name": "a package"', "'format' is missing"),
        ('"efficiency": 0.45', '"efficiency": 45', "'summary.efficiency' must be a number from 0"),
        ('"job": 0', '"job": 1', "'timeline[0].spans[0].job' must be the index of one of the 1"),
        ('"device": 1', '"device": 2', "'events[2].device' must be the index of one of the 2"),
        ('"to_seconds": 8', '"to_seconds": 3', "spans[1].to_seconds' must be 'from_seconds' or"),
        ('"timeline": [', '"timeline": [{}, ', "'timeline' must be a list with one entry for each"),
        ('"nccl": 0', '"nccl": "0"', "'jobs[0].bytes_moved.nccl' must be a whole number"),
        ('"efficiency 45%"]}}', '"effic', "is not valid JSON"),
    ],
)
def test_a_bad_report_is_named_and_the_old_page_stays(tmp_path, old, new, message):
    text = json.dumps(troubled_report())
    assert old in text
    (tmp_path / "bad.json").write_text(text.replace(old, new, 1))
    (tmp_path / "run.html").write_text("kept")
    result = yoke_report(EARLIER_REPORT, "bad.json", "-o", "run.html", cwd=tmp_path)
    assert result.exit_code == 2
    assert "'bad.json'" in result.stderr and message in result.stderr
    assert (tmp_path / "run.html").read_text() == "kept"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["absent.json"], "cannot read 'absent.json': No such file"),
        (["."], "cannot read '.': Is a directory"),
        ([os.devnull], "is not valid JSON"),
        (["list.json"], "it must be a JSON object"),
        ([EARLIER_REPORT, "-o", "absent/run.html"], "cannot write 'absent/run.html'"),
        ([EARLIER_REPORT, "-o", "."], "cannot write '.': Is a directory"),
    ],
)
def test_a_wrong_file_is_bad_usage(tmp_path, args, message):
    saved([1, 2], tmp_path / "list.json")
    result = yoke_report(*args, cwd=tmp_path)
    assert (result.exit_code, result.stdout) == (2, b"")
    assert message in result.stderr


@pytest.mark.parametrize("output", ["b.json", "./b.json", "soft", "hard"])
def test_the_page_never_replaces_a_report(tmp_path, output):
    report = saved(troubled_report(), tmp_path / "b.json")
    (tmp_path / "soft").symlink_to(report)
    (tmp_path / "hard").hardlink_to(report)
    result = yoke_report(EARLIER_REPORT, "b.json", "-o", output, cwd=tmp_path)
    assert result.exit_code == 2
    assert result.messages == ["yoke: -o would overwrite 'b.json'; name another file"]
    assert json.loads(report.read_text()) == troubled_report()


def test_a_full_disk_fails_the_command():
    with open("/dev/full", "wb") as full:
        result = yoke_report(EARLIER_REPORT, stdout=full)
    assert result.exit_code == 1
    assert "cannot write the page to stdout: No space left" in result.stderr
