"""Reports whose figures are chosen by hand, and the command that makes pages of them."""

import json

from launch import BIN, ROOT, execute

EARLIER_REPORT = ROOT / "tests/programs/fixtures/report.json"


def span(start, end, items, **more):
    times = {"from_seconds": start, "to_seconds": end, "busy_seconds": end - start}
    plain = {"job": 0, "stage": "map", "tasks": 1, "copy_seconds": 0, "redone_seconds": 0}
    return {**times, **plain, "items": items, **more}


def report_of(spans, seconds, host=lambda index: f"node{index}"):
    """One job, on a GPU for each name in `spans`."""
    items = {name: sum(part["items"] for part in parts) for name, parts in spans.items()}
    total = sum(items.values())
    devices, timeline = [], []
    for index, (name, parts) in enumerate(spans.items()):
        device = {"name": name, "host": host(index), "rank": index, "kind": "cuda"}
        busy = sum(part["busy_seconds"] for part in parts)
        devices.append({**device, "items": items[name], "tasks": len(parts), "busy_seconds": busy})
        timeline.append({**device, "share": items[name] / total, "spans": parts})
    job = {"name": "Count", "policy": "adaptive", "from_seconds": 0, "seconds": seconds}
    job |= {"unit": "items", "items": total, "devices": devices}
    return {"format": 1, "seconds": seconds, "jobs": [job], "timeline": timeline, "events": []}


def troubled_report():
    """Of 8 s. `big` halves its speed at 4 s. `old` hangs at 2 s and is given up at 4 s."""
    big = [span(0, 4, 4000), span(4, 8, 2000, tasks=2)]
    old = [span(0, 2, 2000, copy_seconds=1), span(2, 4, 0, redone_seconds=2)]
    report = report_of({"big": big, "old": old}, 8)
    report["jobs"][0]["bytes_moved"] = {"upload": 3 << 30, "nccl": 0, "spill": 5 << 20}
    report["start_up_seconds"] = 2
    report["notices"] = ["old was retired", "no profile was saved"]
    report["events"] = [
        {"seconds": -1, "kind": "notice", "text": "leaving out a GPU", "rank": 1},
        {"seconds": 3, "kind": "checkpoint", "text": "saved a checkpoint"},
        {"seconds": 4, "kind": "fault", "text": "old was retired", "device": 1},
    ]
    report["summary"] = {
        "efficiency": 0.45,
        "losses": {"start_up": 0.2, "copies": 0.05, "tail": 0, "redone": 0.1, "lost_devices": 0.2},
        "slowdowns": [{"device": 0, "job": "Count", "from_seconds": 4, "speed_factor": 0.5}],
        "advice": ["check the cooling of big"],
        "lines": ["efficiency 45%"],
    }
    return report


def saved(report, path):
    path.write_text(json.dumps(report))
    return path


def yoke_report(*args, **options):
    return execute([BIN / "yoke", "report", *args], **options)


def page_of(*reports):
    result = yoke_report(*reports)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.decode()
