"""Root works in a user's folder, and a user finds files of root's."""

import os

import pytest

from tests.fakes.programs import WINDOWS

pytestmark = pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="needs root")
USER = 54321


def test_what_root_writes_in_a_users_folder_is_the_users(real, cli):
    real.task("when: {feishu: 60}, run: 'true'")
    real.install_lark()
    for path in (real.home, real.file):
        os.chown(path, USER, USER)
    for words in (
        ["pause", "inbox"],
        ["resume"],
        ["set", "inbox", "interval=600"],
        ["--quiet", "--wait"],
    ):
        assert cli(*words).status == 0
    assert {path.name for path in real.home.rglob("*") if path.stat().st_uid != USER} == set()


def test_a_link_in_a_users_folder_gives_no_file_away(rig, cli, tmp_path):
    rig.task("run: x")
    rig.state_dir.mkdir()
    os.chown(rig.state_dir, USER, USER)
    (roots := tmp_path / "roots").touch()
    (rig.state_dir / "_state.lock").symlink_to(roots)
    cli("pause")
    assert roots.stat().st_uid == 0


def test_state_that_root_has_spoilt_gets_the_command_that_mends_it(rig, monkeypatch):
    rig.task("run: x")
    rig.tick()
    open_file = os.open

    def as_the_user(path, *arguments):
        if str(path).endswith("_state.lock"):
            raise PermissionError(13, "Permission denied")
        return open_file(path, *arguments)

    monkeypatch.setattr(os, "open", as_the_user)
    monkeypatch.setattr(os, "geteuid", lambda: USER)
    assert f"`sudo chown -R {USER} {rig.state_dir}`" in rig.tick(60).said
