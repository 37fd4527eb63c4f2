"""Padded, deeply nested and very wide input for each parser, by the condition and the shape."""

import json
import os

from tests.fakes.servers import ImapHandler
from tests.fakes.sources import rss

POST = "<item><guid>1</guid>{}</item>"
DECLARATION = '<?xml version="1.0"?>'
# feedparser takes a minute over this, in one regular expression.
SLOW_FEED = rss(POST.format(""), DECLARATION + "\n" * 100_000).encode()


def _feed(shape, size):
    entity = f'\n<!DOCTYPE rss [\n<!ENTITY a "{"x" * (size // 2)}">\n]>\n'
    return {
        "padded": lambda: rss(POST.format(""), DECLARATION + "\n" * size),
        "nested": lambda: rss(POST.format("<a>" * (size // 7) + "</a>" * (size // 7))),
        "wide": lambda: rss(POST.format(f"<a {' '.join(f'a{n}=1' for n in range(size // 11))}/>")),
        "swelling": lambda: rss(POST.format(f"<title>{'&a;' * (size // 7)}</title>"), entity),
    }[shape]().encode()


def _json(shape, size, around):
    value = {
        "padded": lambda: f"[{' ' * size}]",
        "nested": lambda: "[" * (size // 2) + "]" * (size // 2),
        "wide": lambda: f"[{'{},' * (size // 3)}{{}}]",
        "swelling": lambda: f"[{'9' * size}]",
    }[shape]()
    return around.replace("VALUE", value).encode()


def _program(rig, name, output):
    (rig.home / "answer").write_bytes(output)
    program = rig.home.parent / name
    login = json.dumps({"identities": {"user": {"available": True, "openId": "ou_me"}}})
    program.write_text(
        f"#!/bin/sh\n[ $1 = auth ] && echo '{login}' || cat '{rig.home / 'answer'}'\n"
    )
    program.chmod(0o755)
    return program


def feed(rig, source, shape, size):
    source.instead = 200, _feed(shape, size), {}


def telegram(rig, source, shape, size):
    answer, body = source.answer, _json(shape, size, '{"ok": true, "result": VALUE}')
    source.server.answer = lambda asked: answer(asked) if "getMe" in asked.path else (200, body, {})


def github(rig, source, shape, size):
    _program(rig, "gh", _json(shape, size, "VALUE"))


def feishu(rig, source, shape, size):
    output = _json(shape, size, '{"ok": true, "data": {"messages": VALUE}}')
    rig.options += ["--lark-cli", str(_program(rig, "lark", output))]


def rant(rig, source, shape, size):
    # A longer line would never reach the parser.
    size = min(size, 15 * 2**20)
    row = _json(shape, size, '{"agent": "other", "status": "completed", "message": VALUE}\n')
    (rig.home / "rants.jsonl").write_bytes(row)


def mail_headers(rig, source, shape, size):
    source.options["from"] = "example.com"
    sender = {
        "padded": lambda size: "\r\n " * (size // 3) + "a@example.com",
        "nested": lambda size: "(" * (size // 2) + ")" * (size // 2) + "a@example.com",
        "wide": lambda size: "a@b.c," * (size // 6),
        "swelling": lambda size: '"\\' * (size // 2),
    }[shape]
    source.add(sender(size))
    # This one is short enough to be read whole.
    source.add(sender(8000))


def mail_answers(rig, source, shape, size):
    answer = {
        "padded": lambda: "* OK wait\r\n" * (size // 11) + "* 1 FETCH (UID 1)",
        "nested": lambda: "* 1 FETCH " + "(" * min(size, 900_000),
        "wide": lambda: "\r\n".join([f"* 1 FETCH (FLAGS ({'a ' * 400}))"] * (size // 830)),
        "swelling": lambda: "* 1 FETCH (UID 1 BODY[] {99999999999}",
    }[shape]()

    class Handler(ImapHandler):
        def headers(self, *_):
            self.say(answer)

    source.add()
    source.server.server.RequestHandlerClass = Handler


def files(rig, source, shape, size):
    """Here it is the pattern and the folder together that can be slow."""
    folder = source.folder
    if shape == "nested":
        os.makedirs(folder := folder.joinpath(*"a" * 200))
    (folder / ("a" * 250)).touch()
    source.options["path"] += {
        "padded": "/" + "*a" * 100 + "b",
        "nested": "/**/a" * 20 + "/*.pdf",
        "wide": "/*" * 1500,
        "swelling": "/" + "[" * 3000,
    }[shape]


SHAPES = ("padded", "nested", "wide", "swelling")
PARSERS = {
    one.__name__: one
    for one in (feed, telegram, github, feishu, rant, mail_headers, mail_answers, files)
}


def tick_over(rig, open_source, parser, shape, size, seconds, **options):
    """One real tick. Returns what the condition answered, once another task has been woken."""
    name = parser.partition("_")[0]
    source = None if name == "rant" else open_source(name)
    PARSERS[parser](rig, source, shape, size)
    (rig.home / "other.txt").touch()
    os.utime(rig.home / "other.txt", (0, rig.now - 60))
    fields = "interval: never, run: AGENT, when"
    rig.write(f"""
        - {{name: inbox, {fields}: {{{source.when() if source else "rant: 60"}}}}}
        - {{name: other, {fields}: {{files: {{path: other.txt}}}}}}
    """)
    said = rig.installed("--json", "--wait", "--check-timeout", seconds, **options)
    assert (said.returncode, len(rig.agent_runs("other"))) == (0, 1), said.stderr
    assert "Traceback" not in said.stderr
    return json.loads(said.stdout)["tasks"][0]["conditions"][name]
