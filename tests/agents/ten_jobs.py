"""Pointing the example of ten jobs at a stand-in for each of its sources."""

import os
import shutil

import yaml

from tests.fakes.sources import SOURCES

ISSUE = "The shop is down"


def point_the_jobs_at(rig):
    """Returns the sources and the changed tasks, which may run at any hour. Call it last of all
    that set PATH, since it puts a `gh` there."""
    sources = {name: kind(rig) for name, kind in SOURCES.items()}
    sources["files"].folder, sources["files"].options = rig.home / "scans", {}
    sources["telegram"].options["chats"] = [1]
    tasks = yaml.safe_load(rig.file.read_text("utf-8"))
    for task in tasks:
        for name, options in task.get("when", {}).items():
            own = options if isinstance(options, dict) else {}
            task["when"][name] = own | sources[name].options | {"every": 60}
        if "hours" in task:
            task["hours"] = [{"days": "workdays"}, {"days": "holidays"}]
    _give_gh_an_issue(rig.home / "with-issues")
    return sources, tasks


def _give_gh_an_issue(folder):
    folder.mkdir()
    gh = folder / "gh"
    gh.write_text(
        f'#!/bin/sh\n[ "$1" = issue ] && exec echo {ISSUE}\nexec {shutil.which("gh")} "$@"\n'
    )
    gh.chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
