"""A session that is never compacted outgrows the model, so `init emrg` turns compaction on."""

import os

import pytest

from tests.fakes.programs import posix_only, snapshot

KEY = 'api_key = "sk-secret"'
ON = "auto_compact_threshold = 0.7"
OFF = "auto_compact_threshold = 0.0"


@pytest.fixture
def config(rig):
    rig.write("- {name: emrg-task, type: evolution}\n")
    return rig.home / "config.toml"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"[llm]\n{KEY}\n{OFF} # 关\n[[llm.models]]", f"[llm]\n{KEY}\n{ON} # 关\n[[llm.models]]"),
        *(
            (f"[llm]\nauto_compact_threshold={value}", "[llm]\nauto_compact_threshold=0.7")
            for value in ("0", "70", "1.0", "-1", "false", '"0.7"', "nan")
        ),
        (f"[llm] # a\r\n# {OFF}\r\n{KEY}\r\n", f"[llm] # a\r\n{ON}\r\n# {OFF}\r\n{KEY}\r\n"),
        (f"# [llm]\n[other]\n{OFF}\n[llm]", f"# [llm]\n[other]\n{OFF}\n[llm]\n{ON}"),
        ("[update]\nenabled = false", f"[update]\nenabled = false\n[llm]\n{ON}\n"),
        (f"llm.{KEY}\n", f"llm.{ON}\nllm.{KEY}\n"),
        (f"llm = {{ {KEY} }}", f"llm = {{ {ON}, {KEY} }}"),
        ("", f"\n[llm]\n{ON}\n"),
    ],
)
def test_init_turns_compaction_on_and_keeps_every_other_byte(config, cli, before, after):
    config.write_bytes(before.encode())
    assert "Would turn on compaction" in cli("init", "emrg", "--dry-run").words
    assert config.read_bytes() == before.encode()
    said = cli("init", "emrg").words
    assert (config.read_bytes().decode(), "Turned on compaction" in said) == (after, True)
    assert "sk-secret" not in said


def test_init_keeps_the_users_own_threshold(config, cli):
    config.write_text(text := "[llm]\nauto_compact_threshold = 0.5\n")
    assert ("compaction," in cli("init", "emrg").words, config.read_text()) == (False, text)


@posix_only
def test_init_keeps_the_mode_of_the_file_and_a_link_to_it(config, cli):
    (real := config.with_name("real.toml")).write_text(f"[llm]\n{OFF}\n")
    real.chmod(0o640)
    config.symlink_to(real)
    cli("init", "emrg")
    assert config.is_symlink() and ON in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


def test_init_mends_an_inbox_that_is_there_already(config, cli):
    assert "run this command again" in cli("init", "emrg").words
    assert not config.exists()
    config.write_text(f"[llm]\n{OFF}\n")
    assert "emrg server restart" in cli("init", "emrg").out
    assert ON in config.read_text()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"[llm]\napi_key = sk-secret\n", "config.toml:2: not valid TOML"),
        (b"[sk-secret]\n[sk-secret]\n", "config.toml:2: not valid TOML"),
        (f"[llm]\n{KEY}".encode("utf-16"), "not valid TOML in UTF-8"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b'llm = "sk-secret"', "llm is not a section"),
        (b"[llm]\nauto_compact_threshold = [0, 1]", "cannot be edited safely"),
        (f"[llm]\n{KEY}".encode(), "is read-only"),
    ],
    ids=range(7),
)
def test_init_changes_nothing_if_it_cannot_turn_compaction_on(config, cli, user, data, words):
    config.write_bytes(data)
    config.chmod(0o400 if "read-only" in words else 0o600)
    before = snapshot(user.parent)
    said = cli("init", "emrg")
    assert (said.status > 0, words in said.err, snapshot(user.parent)) == (True, True, before)
    assert "sk-secret" not in said.err


@pytest.mark.parametrize(
    ("text", "is_restarted", "result", "words"),
    [
        (f"[llm]\n{KEY}\n{OFF}", True, "broken", f"set `{ON}` under [llm] in"),
        (f"[llm]\n{KEY}\n{ON}", True, "ok", "emrgd compacts"),
        (f"[llm]\n{KEY}\n{ON}", False, "warning", "emrg server restart"),
        ("api_key = sk-secret", True, "broken", "not valid TOML"),
        (None, True, "warning", "it is unknown whether"),
    ],
)
def test_doctor_checks_compaction(config, cli, text, is_restarted, result, words):
    if text:
        config.write_text(text)
    (token := config.with_name("emrgd.token")).touch()
    if not is_restarted:
        os.utime(token, (0, 1))
    (found,) = (c for c in cli("doctor", "--json").json["checks"] if c["link"] == "compaction")
    assert (found["result"], words in found["detail"]) == (result, True)
    assert "sk-secret" not in found["detail"]


@pytest.mark.parametrize("setting", [ON, OFF, "not TOML"])
def test_a_round_with_no_record_names_compaction_if_that_is_off(rig, daemon, setting):
    (rig.home / "config.toml").write_text(f"[llm]\n{setting}\n")
    rig.task("type: mine, interval: 900000, when: {rant: 60}")
    daemon.add("inbox", 900000, failing=True)
    rig.rant()
    said = " ".join(result.said for result in rig.minutes(4))
    assert ("did not record the run" in said, f"set `{ON}`" in said) == (True, setting == OFF)
