"""The schema, by a real validator, against the product's own reader."""

import json
import re

import pytest
import yaml

from emrg_tick.conditions import traits_of
from emrg_tick.tasks.fields import FIELDS, schema
from tests.fakes.programs import ROOT
from tests.fakes.rig import parse

jsonschema = pytest.importorskip("jsonschema", reason="its builds do not load under Wine")


def flagged(text):
    return [
        error.message
        for error in jsonschema.Draft7Validator(schema(traits_of())).iter_errors(
            yaml.safe_load(text)
        )
    ]


def test_the_command_prints_a_valid_schema_and_init_links_it(rig, cli):
    printed = cli("schema").json
    jsonschema.Draft7Validator.check_schema(printed)
    cli("init")
    link = (
        rig.file.read_text("utf-8").splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    )
    assert json.loads((rig.home / link).read_bytes()) == printed


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/**/tasks.yml")), ids=lambda path: path.parent.name
)
def test_it_accepts_every_example_and_fixture(path):
    assert flagged(path.read_text("utf-8")) == []


@pytest.mark.parametrize("field", FIELDS)
def test_it_flags_each_field_when_misspelt(field):
    (message,) = flagged(f"- {{name: a, run: x, {field}{field[-1]}: 1}}")
    assert f"{field}{field[-1]}" in message


LINES = """
interval: 60 | interval: 59 | interval: '300' | interval: 1h30m | interval: never | interval: soon
interval: 2w | interval: null | interval: 60.5 | enabled: 'false' | enabled: maybe
timeout: 1 | timeout: 0
when: null | when: {rant: 60} | when: {rant: 5m} | when: {rant: 30} | when: {rnat: 60}
when: {feishu: {every: 10m}} | when: {feishu: {evry: 10m}} | when: {files: 60} | when: {github: {}}
when: {files: {path: [a, b]}} | when: {github: {reasons: [review]}} | when: {mail: {host: h}}
when: {telegram: {token_file: t, chats: [-5, '@a']}} | when: {feed: {url: 'https://a.example'}}
schedule: [{from: '9:00', to: 18:00, interval: 60}] | schedule: [{from: '9:00', to: '18:00'}]
schedule: [] | hours: [{days: [mon, tue]}] | hours: [{day: mon}] | hours: 8 | cron: '@daily'
cron: ['@daily'] | cron: 5 | calendar: CN | calendar: {days_off: [2026-12-24]} | calendar: {off: []}
retry: 0 | retry: -1 | retry: true | group: g | group: [g] | max_cost_per_day: 2.5
max_cost_per_day: none | max_wakes_per_day: none | late: 1h
max_cost_per_day: 0 | env: {A: 1} | env: prod | items: true | items: [a] | confirm: DONE | cwd: a
max_wakes_per_day: 0 | config: {agent: a, more: 1} | config: a | x-note: [1] | description: text
"""


@pytest.mark.parametrize("run", ["run: x", "type: evolution"])
def test_it_agrees_with_the_reader(run):
    disagreements = []
    for line in re.split(r" \| |\n", LINES.strip()):
        text = f"- name: a\n  {run}\n  {line}"
        (record,) = parse(text)
        if bool(flagged(text)) != bool(record.errors):
            disagreements.append(line)
    assert disagreements == []
