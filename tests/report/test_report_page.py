"""What the page of `yoke report` shows in a browser."""

import itertools
import json
from pathlib import Path

import pytest
from browser import CHROMIUM, ask
from launch import ROOT, run
from made_reports import EARLIER_REPORT, page_of, report_of, saved, span, troubled_report

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")


def show(folder, *reports, **questions):
    paths = [saved(report, folder / f"{i}.json") for i, report in enumerate(reports)]
    return ask(page_of(*paths), folder, **questions)


def test_a_troubled_run_is_explained(tmp_path):
    shown = show(
        tmp_path,
        troubled_report(),
        figures="texts('.figure b')",
        losses="cells('.losses tr').map((row) => row.slice(0, 3))",
        words="texts('.advice, .lines, .pretend')",
        big="[colourAt(1, 0.25), colourAt(1, 0.75)]",
        old="[colourAt(2, 0.1, 0.75), colourAt(2, 0.1, 0.25), colourAt(2, 0.4), colourAt(2, 0.5)]",
        half_busy="[colourAt(0, 0.75, 0.75), colourAt(0, 0.75, 0.25)]",
        tip="laneTip(1, 0.75)",
        speeds="[chartTip(0, 0.2), chartTip(0, 0.8)]",
        shares="[chartTip(1, 0.2), chartTip(1, 0.8)]",
        events="cells('#events tbody tr')",
        moved="cells('.routes tr').map((row) => row.slice(0, 3))",
        devices="cells('#devices tbody tr').map((row) => row.slice(3, 7))",
    )
    assert shown["figures"] == ["45.0%", "8 s", "2 s", "1"]
    assert shown["losses"] == [
        ["Useful work", "45.0%", "3.6 s"],
        ["Lost devices", "20.0%", "1.6 s"],
        ["Start-up", "20.0%", "1.6 s"],
        ["Redone work", "10.0%", "800 ms"],
        ["Copies", "5.0%", "400 ms"],
    ]
    assert shown["words"] == ["check the cooling of big", "efficiency 45%"]
    assert shown["big"] == ["useful", "slowed"]
    assert shown["old"] == ["useful", "copies", "redone", "fault"]
    assert shown["half_busy"] == ["slowed", "idle"]
    assert shown["tip"][1:] == ["Count: 4 s to 8 s", "2,000 items in 2 tasks", "500 items/s"]
    assert shown["speeds"] == [["big 1k items/s", "old 1k items/s"], ["big 500 items/s"]]
    assert shown["shares"] == [["big 50.0%", "old 50.0%"], ["big 100.0%"]]
    assert shown["events"] == [
        ["fault", "4 s", "old was retired"],
        ["slowdown", "4 s", "big (node0 rank 0) fell to 50% of its speed in Count"],
        ["notice", "start-up", "leaving out a GPU"],
        ["notice", "", "no profile was saved"],
        ["checkpoint", "3 s", "saved a checkpoint"],
    ]
    assert shown["moved"] == [
        ["Host to device", "3 GiB", "384 MiB/s"],
        ["Spilled to disk", "5 MiB", "640 KiB/s"],
    ]
    assert shown["devices"] == [
        ["75.0%", "100.0%", "0.0%", "0.0%"],
        ["25.0%", "50.0%", "12.5%", "25.0%"],
    ]


def test_a_gpu_that_waited_for_the_host_is_not_shown_as_busy(tmp_path: Path) -> None:
    report = report_of({"big": [span(0, 8, 4000, busy_seconds=2, host_wait_seconds=6)]}, 8)
    report["jobs"][0]["devices"][0] |= {"host_wait_seconds": 6, "read_seconds": 30, "readers": 4}
    report["jobs"][0]["devices"][0] |= {"upload_seconds": 1, "kernel_seconds": 2}
    bottleneck = {"device": 0, "job": "Count", "phase": "reading", "share": 0.75}
    losses = {"reading": 0.75}
    report["summary"] = {"efficiency": 0.25, "losses": losses, "bottlenecks": [bottleneck]}
    shown = show(
        tmp_path,
        report,
        losses="cells('.losses tr').map((row) => row.slice(0, 2))",
        colours="[colourAt(0, 0.5, 0.9), colourAt(0, 0.5, 0.25)]",
        tip="laneTip(0, 0.5)",
        device="cells('#devices tbody tr')[0].slice(4, 6)",
        feeding="cells('#feeding tbody tr')[0].slice(2)",
    )
    assert shown["losses"] == [["Useful work", "25.0%"], ["Reading", "75.0%"]]
    assert shown["colours"] == ["useful", "reading"]
    assert shown["tip"][-2:] == ["500 items/s", "6 s waiting for the host to read"]
    assert shown["device"] == ["25.0%", "75.0%"]
    *figures, named = shown["feeding"]
    assert figures == ["30 s", "4", "6 s", "1 s", "2 s", "0 s"]
    assert named == "Reading on the host: 75.0% of Count"


def test_uneven_items_make_no_spikes_of_speed(tmp_path):
    # One item a second, in the mean. Every other item takes a hundredth of a second.
    starts = [second + part for second in range(0, 128, 2) for part in (0, 1.99)] + [128]
    spans = [span(start, end, 1) for start, end in itertools.pairwise(starts)]
    speeds = """(() => {
        const path = document.querySelector('path.line').getAttribute('d');
        return [...new Set([...path.matchAll(/V([\\d.]+)/g)].map((step) => step[1]))];
    })()"""
    assert len(show(tmp_path, report_of({"big": spans}, 128), heights=speeds)["heights"]) == 1


def test_names_stay_text_in_a_narrow_window(tmp_path):
    markup = "</script><img src=x onerror=\"throw 'ran'\"><!--"
    name = f"{markup}\u202e{'W' * 5000}\U0001f600"
    text = json.dumps(troubled_report())
    for word in ("big", "node1", "Count", "adaptive", "cuda", "old was retired", "tail", "notice"):
        text = text.replace(f'"{word}"', json.dumps(name))
    path = saved({**json.loads(text), "error": name}, tmp_path / "<img src=x>'\".json")
    shown = ask(
        page_of(path, EARLIER_REPORT),
        tmp_path,
        width=500,
        tip="laneTip(1, 0.25)[0]",
        foreign="all('body img, main script').length",
        error="texts('.error')",
        heading="texts('h1 bdi')[0]",
        overrides="all('main')[0].innerHTML.includes('\\u202e')",
        label_end="all('#timeline .lane')[1].getBoundingClientRect().right",
        lane_start="pointOfLane(1, 0, 0)[0]",
    )
    assert shown["error"] == ["The run failed. " + name.replace("\u202e", "\\u202e")]
    assert shown["tip"].startswith(markup[:30])
    assert shown["heading"].endswith(path.name)
    assert (shown["foreign"], shown["overrides"]) == (0, False)
    assert shown["label_end"] < shown["lane_start"]


def test_two_runs_share_a_time_scale(tmp_path):
    slow = report_of({"big": [span(0, 2, 4000)], "old": [span(0, 8, 4000)]}, 8)
    fast = report_of({"big": [span(0, 3.2, 6400)], "old": [span(0, 3.2, 1600)]}, 3.2)
    shown = show(
        tmp_path,
        slow,
        fast,
        conclusion="texts('.conclusion')",
        changes="cells('#differences tbody tr')",
        boxes="all('#timeline rect.job').map((box) => box.getBoundingClientRect().toJSON())",
    )
    assert shown["conclusion"] == ["B was 2.5× as fast as A."]
    assert sorted(shown["changes"]) == [
        ["Time in jobs", "8 s", "3.2 s", "−4.8 s"],
        ["big node0 rank 0", "50.0%", "80.0%", "+30.0 points"],
        ["old node1 rank 1", "50.0%", "20.0%", "−30.0 points"],
    ]
    a, b = shown["boxes"]
    assert a["y"] == b["y"]
    assert a["width"] / b["width"] == pytest.approx(2.5, rel=0.02)


def test_256_devices_are_grouped_by_host(tmp_path):
    spans = {f"gpu{i}": [span(0, 4 if i == 77 else 8, 100)] for i in range(256)}
    shown = show(
        tmp_path,
        report_of(spans, 8, host=lambda index: f"node{index // 8}"),
        lanes="texts('#timeline .lane')",
        height="all('#timeline svg')[0].clientHeight",
        rows_of_node9="[0, 1, 2, 3, 4, 5, 6, 7].map((row) => colourAt(10, 0.75, (row + 0.5) / 8))",
        colours="all('#speed .legend li').length",
        first="cells('#devices tbody tr').map((row) => row[0])",
        every="(all('#devices .more')[0].click(), all('#devices tbody tr').length)",
        by_name="(all('#devices th')[0].click(), cells('#devices tbody tr')[0][0])",
    )
    assert shown["lanes"] == ["All devices", *(f"node{i}" for i in range(32))]
    assert shown["height"] < 800
    assert shown["rows_of_node9"] == 5 * ["useful"] + ["idle"] + 2 * ["useful"]
    assert shown["colours"] <= 8
    assert (shown["first"][0], len(shown["first"]), shown["every"]) == ("gpu77", 12, 256)
    assert shown["by_name"] == "gpu255"


def test_thousands_of_simulated_jobs_are_summed_and_labelled(tmp_path):
    scenario = ROOT / "benchmarks/scenarios/mixed.toml"
    settings = ["workload.iterations=2000", "workload.items=1000"]
    simulated = run("yoke", "simulate", scenario, settings=settings).report
    shown = show(
        tmp_path,
        simulated,
        label="texts('h1 .pretend')",
        notes="texts('#timeline .note').join()",
        boxes="texts('#timeline rect.job + text')",
        summed="cells('#jobs tbody tr')[0]",
        elements="all('main *').length",
    )
    assert shown["label"] == ["Simulated run"]
    assert "coarse" in shown["notes"]
    assert shown["boxes"] == ["Bench × 2000"]
    assert (shown["summed"][1], shown["summed"][3]) == ("2,000", "2M")
    assert shown["elements"] < 1000


def test_real_reports_of_a_fault_and_of_a_run_that_never_began(tmp_path):
    scenario = ROOT / "benchmarks/scenarios/device-error.toml"
    faulty = run("yoke", "bench", scenario).report
    stillborn = run("yoke", "bench", scenario, settings=["balance.polcy=equal"]).report
    shown = show(
        tmp_path,
        faulty,
        stillborn,
        tags="texts('h1 .tag')",
        error="texts('.error')",
        lanes="texts('#timeline .lane')",
        conclusion="texts('.conclusion')",
    )
    assert shown["tags"] == ["Emulated devices", "Failed"]
    assert shown["error"] == ["The run failed. " + stillborn["error"]]
    assert shown["lanes"] == ["All devices", "v100", "p100", "k80-a", "k80-b"]
    assert shown["conclusion"] == ["A run failed, so the times do not compare."]
