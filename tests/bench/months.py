"""The month under each policy, as a table, a chart and a verdict on each target."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.fakes.programs import ROOT

RELEASE = "aee3fb5"
OURS, OURS_CALM = "This release", "This release, no faults"
# Each has its policy, its kind of month, and whether the earlier release plays it.
MONTHS = {
    OURS: ("batches", "bad", False),
    f"Release 0.2 ({RELEASE})": ("all", "bad", True),
    "Every 15 minutes": ("interval", "bad", False),
    OURS_CALM: ("batches", "calm", False),
    "Every 15 minutes, no faults": ("interval", "calm", False),
}
PANELS = {
    "Good items done": "items_done",
    "Jobs done": "jobs_done",
    "Paid runs": "paid_runs",
    "Alerts": "alerts",
}
LEFT, PANEL, BAR, ROW = 200, 160, 110, 32


def play_all(scratch):
    archive = subprocess.check_output(["git", "archive", RELEASE, "emrg_tick"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)

    def play(month):
        policy, kind, is_earlier = month
        path = os.pathsep.join(map(str, [scratch, ROOT] if is_earlier else [ROOT]))
        argv = [sys.executable, "-P", "-m", "tests.bench.month", policy, kind]
        return json.loads(subprocess.check_output(argv, env=os.environ | {"PYTHONPATH": path}))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(MONTHS, pool.map(play, MONTHS.values()), strict=True))


def rows(outcomes):
    header = ["", "Good items done", "Jobs done", "Done twice", "Bad items reported"]
    yield [*header, "Paid runs", "Median wait", "Alerts"]
    for name, one in outcomes.items():
        yield [
            name,
            f"{one['items_done']} of {one['items']}",
            f"{one['jobs_done']} of {one['jobs']}",
            one["twice"],
            f"{one['bad_reported']} of {one['bad']}",
            f"{one['paid_runs']:,}",
            f"{one['median_wait']:.1f} min",
            one["alerts"],
        ]


def targets(outcomes):
    ours = outcomes[OURS]
    ratio = ours["paid_runs"] / outcomes[OURS_CALM]["paid_runs"]
    return {
        "Every good item is done": ours["items_done"] == ours["items"],
        "Every job is done": ours["jobs_done"] == ours["jobs"],
        "Nothing is done twice": not ours["twice"],
        "Every bad item is reported": ours["bad_reported"] == ours["bad"],
        f"Paid runs, {ratio:.2f} times those with no faults, are at most 1.25": ratio <= 1.25,
    }


def chart(outcomes):
    """An SVG bar chart, with a panel for each measure and a bar for each month."""
    width, height = LEFT + PANEL * len(PANELS), 56 + ROW * len(outcomes)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for row, name in enumerate(outcomes):
        parts.append(f'<text x="12" y="{60 + row * ROW}">{name}</text>')
    for column, (title, key) in enumerate(PANELS.items()):
        x, most = LEFT + column * PANEL, max(one[key] for one in outcomes.values())
        parts.append(f'<text x="{x}" y="26" font-weight="bold">{title}</text>')
        for row, (name, one) in enumerate(outcomes.items()):
            length, y = round(BAR * one[key] / most), 45 + row * ROW
            colour = "#1a7f64" if name == OURS else "#a5adb8"
            parts.append(f'<rect x="{x}" y="{y}" width="{length}" height="20" fill="{colour}"/>')
            parts.append(f'<text x="{x + length + 6}" y="{y + 15}">{one[key]:,}</text>')
    return "\n".join([*parts, "</svg>\n"])
