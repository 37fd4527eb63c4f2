import errno
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

import pytest

from emrg_tick.engine import alerts
from emrg_tick.model.instants import DAY
from emrg_tick.system import locks
from tests.fakes.programs import WINDOWS, until
from tests.fakes.servers import free_port

GOOD, BAD = "enabled: false", "interval: 1"


def shell(code):
    return subprocess.list2cmdline([sys.executable, "-c", code])


NOTIFIER = shell("import sys; open('told', 'ab').write(sys.stdin.buffer.read())")


@pytest.fixture
def told(rig, cli):
    """Tick after so many seconds, and return what the notifier was given."""

    def tick(seconds, notifier=NOTIFIER):
        rig.now += seconds
        (rig.home / "told").write_bytes(b"")
        cli("--quiet", "--on-problem", notifier)
        return (rig.home / "told").read_text("utf-8")

    return tick


@pytest.fixture
def switch(rig):
    """A dead-man's switch on loopback: the paths that it was asked for."""

    class Pings(list):
        status, body, login = 200, b"OK", None

    pings = Pings()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            pings.append(self.path)
            self.send_response(pings.status)
            self.end_headers()
            pings.login = self.headers["Authorization"]
            self.wfile.write(pings.body)

        def log_message(self, *arguments):
            pass

    with TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        rig.options += ["--ping-url", f"http://127.0.0.1:{server.server_address[1]}/secret?a=1"]
        yield pings
        server.shutdown()


@pytest.mark.parametrize("text", [f"- {{name: a, {BAD}}}", "- ["])
def test_quiet_prints_a_problem_when_it_is_new_and_then_daily(rig, cli, text):
    rig.write(text)
    printed = []
    for seconds in (0, 60, DAY - 120, 60, 60, -9 * DAY):
        rig.now += seconds
        said = cli("--quiet")
        assert (said.status, said.out) == (2, "")
        printed.append(bool(said.err))
    assert printed == [True, False, False, True, False, True]


def test_quiet_prints_a_different_fault_in_the_file_as_new(rig, cli):
    for text in ("- [", "a: b"):
        rig.write(text)
        assert cli("--quiet").err


def test_the_notifier_hears_of_a_problem_when_new_then_daily_and_when_it_clears(rig, told):
    rig.task(GOOD)
    assert told(0) == ""
    rig.task("interval: $(touch x) 五")
    problem = told(60)
    assert problem.startswith(
        'emrg-tick problem: tasks.yml:1: task "inbox": interval is "$(touch x) 五"'
    )
    assert [told(60), told(DAY)] == ["", problem]
    rig.task(GOOD)
    assert [told(60), told(60)] == [problem.replace("problem", "cleared"), ""]


def test_nothing_clears_while_the_tick_cannot_look(rig, told):
    rig.task(BAD)
    told(0)
    rig.write("- [")
    assert "cleared" not in told(60)


def test_something_that_happened_once_never_clears(rig, told):
    rig.task(GOOD)
    rig.state_dir.mkdir()
    (rig.state_dir / "_inbox.ledger.json").write_text("{")
    assert "damaged" in told(0)
    assert told(60) == ""


@pytest.mark.parametrize("code", ["exit(1)", "import time; time.sleep(99)"])
def test_a_failing_notifier_harms_nothing_and_is_tried_again(real, cli, told, monkeypatch, code):
    real.task("interval: 9000, when: {rant: 6000}, run: AGENT")
    (real.home / "rants.jsonl").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(alerts, "NOTIFIER_SECONDS", 3 if WINDOWS else 0.5)
        said = cli("--on-problem", shell(code))
    assert (said.status, said.out.startswith("inbox: started")) == (0, True)
    assert "--on-problem failed" in said.err
    assert told(60) == ""
    assert "rant is unknown" in told(900)


def test_a_gap_reaches_the_history_and_a_notifier_that_failed_at_the_time(rig, cli, told):
    rig.task("interval: 900000, when: {feishu: 60}, run: x")
    rig.tick()
    rig.tick(60)
    rig.install_lark()
    told(2 * DAY, shell("exit(1)"))
    told(60)
    assert "no good poll for 2d" in told(900)
    assert told(60) == ""
    assert cli("history").words.count("no good poll") == 1


def test_a_pause_clears_nothing(rig, cli, told):
    rig.task("when: {rant: 60}, run: x")
    (rig.home / "rants.jsonl").mkdir()
    rig.tick()
    assert "rant is unknown" in told(60)
    cli("pause")
    assert told(60) == ""


def test_with_nowhere_to_remember_it_still_tells(rig, told):
    rig.task(GOOD)
    rig.state_dir.write_text("in the way")
    assert "wake-state" in told(0)


def test_a_tick_leaves_the_telling_to_one_that_is_at_it(rig, told):
    rig.task(BAD)
    rig.state_dir.mkdir()
    with locks.lock(rig.state_dir / "_alerts.lock", wait=0):
        assert told(0) == ""
    assert "interval is 1" in told(60)


def test_pings_go_out_every_five_minutes_even_when_idle_and_fail_on_a_problem(rig, cli, switch):
    for minute in range(16):
        rig.task(GOOD if minute < 12 else BAD)
        cli("--quiet")
        assert len(switch) == minute // 5 + 1
        rig.now += 60
    assert switch == ["/secret?a=1"] * 3 + ["/secret/fail?a=1"]


def test_a_failing_ping_harms_nothing_and_keeps_its_url_secret(real, cli, switch):
    real.task("run: AGENT")
    switch.status = 500
    said = cli()
    assert (said.status, said.out.startswith("inbox: started")) == (0, True)
    assert "the ping to 127.0.0.1 failed" in said.err
    assert "secret" not in said.err


@pytest.mark.parametrize("rest", ["/p?token=secret&m=a b", "/secret path", "/é?secret"])
def test_a_url_is_sent_as_a_browser_would_and_never_quoted(rig, cli, switch, rest):
    rig.task(GOOD)
    assert cli_with_ping(rig, cli, rig.options[-1].removesuffix("/secret?a=1") + rest).err == ""
    rig.now += 300
    said = cli_with_ping(rig, cli, f"http://127.0.0.1:{free_port()}{rest}")
    assert "the ping to 127.0.0.1 failed" in said.err
    assert "secret" not in said.err + (rig.state_dir / "_alerts.json").read_text()


def cli_with_ping(rig, cli, url):
    rig.options[-1] = url
    return cli()


def test_a_dry_run_tells_nobody(rig, cli, switch):
    rig.task(BAD)
    cli("--dry-run", "--on-problem", NOTIFIER)
    assert (switch, list(rig.home.iterdir())) == ([], [rig.file])


def test_a_switch_that_has_no_such_check_is_a_problem_for_the_tick_and_for_doctor(rig, cli, switch):
    rig.task(GOOD)
    switch.body = b"OK (not found)"
    assert "no such check" in cli().err
    checks = {check["link"]: check for check in cli("doctor", "--json").json["checks"]}
    assert checks["ping"]["result"] == "broken"


def test_a_problem_that_lasts_one_tick_is_owed_to_the_switch_until_it_is_delivered(
    rig, cli, switch
):
    for seconds, fields, status in [
        (0, GOOD, 200),
        (60, BAD, 200),
        (240, GOOD, 500),
        (300, GOOD, 200),
        (300, GOOD, 200),
    ]:
        rig.now += seconds
        rig.task(fields)
        switch.status = status
        cli()
    assert ["/fail" in path for path in switch] == [False, True, True, False]


def test_a_ping_can_have_a_password_and_be_for_uptime_kuma(rig, cli, switch):
    rig.task(BAD)
    host = rig.options.pop().split("/")[2]
    rig.options.append(f"http://me:p%40ss@{host}/api/push/token?status=up&msg=OK")
    cli()
    assert (switch, switch.login) == (
        ["/api/push/token?status=down&msg=problem"],
        "Basic bWU6cEBzcw==",
    )


def test_a_problem_that_comes_and_goes_is_told_of_three_times_until_it_stays_away(rig, told):
    rig.task("interval: 900000, when: {rant: 60}, run: x")
    rig.tick()
    rig.tick(60)
    notes = []
    for turn in range(26):
        (rig.home / "rants.jsonl").write_text("?" if turn % 2 == 0 and turn < 12 else "")
        notes += [(turn, line.split()[1]) for line in told(300).splitlines()]
    assert notes == [(0, "problem:"), (1, "cleared:"), (2, "problem:"), (23, "cleared:")]


def test_a_tasks_problems_stand_while_a_typo_makes_it_invalid(rig, told):
    rig.task("when: {rant: 60}, run: [no-such-agent]")
    (rig.home / "rants.jsonl").write_text("?")
    assert told(0).count("problem:") == 2
    rig.task("intervall: 600, when: {rant: 60}, run: [no-such-agent]")
    assert [line.split()[1] for line in told(60).splitlines()] == ["problem:"]


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT, errno.EROFS])
def test_a_disk_that_takes_no_writes_is_one_alert_a_day_and_shows_in_status(
    real, cli, told, monkeypatch, number
):
    real.write("""
        - {name: a, interval: 60, run: AGENT}
        - {name: b, interval: 600, run: AGENT}
    """)
    told(0)
    real.settle()
    open_file = os.open

    def refusing(path, flags, *more):
        is_refused = flags & (os.O_WRONLY | os.O_RDWR) and str(real.state_dir) in str(path)
        if is_refused and (number == errno.EROFS or not str(path).endswith(".lock")):
            raise OSError(number, os.strerror(number))
        return open_file(path, flags, *more)

    with monkeypatch.context() as disk:
        disk.setattr(os, "open", refusing)
        first, *others = [told(60) for _ in range(12)]
        assert (first.count("\n"), os.strerror(number) in first, others) == (1, True, [""] * 11)
        status = cli("status")
        assert (status.status, status.words.count("cannot write in")) == (1, 1)
        assert told(DAY) == first
    assert told(60) == first.replace("problem", "cleared")
    assert os.listdir(os.environ["TMPDIR"]) == []
    assert len(until(lambda: real.agent_runs("b")[1:])) == 1
