"""Task Scheduler: a task made from XML, the only form that can start on battery."""

import html
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.schedulers.base import Scheduler, call, files_of_ours, remove_file, require, writing
from emrg_tick.schedulers.entry import Entry
from emrg_tick.system.processes import windows_variable

# It runs as the logged-on user, whose lark-cli login it needs, and with no time limit, which
# would end the runs too. The default priority would slow them down.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>A tick of {id} every minute</Description>
  </RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <Repetition>
        <Interval>PT1M</Interval>
      </Repetition>
      <StartBoundary>2020-01-01T00:00:00Z</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="User">
      <LogonType>InteractiveToken</LogonType>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>Parallel</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>{command}</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


class TaskScheduler(Scheduler):
    def render(self, entry: Entry) -> dict[str, str]:
        command = _windowless(entry.argv[0])
        arguments = subprocess.list2cmdline(entry.argv[1:])
        if variable := windows_variable(f"{command} {arguments}"):
            raise ConfigError(f"Task Scheduler would expand {variable}, and has no escape for it")
        # The xml package's own `escape` would load urllib and TLS into every command.
        command, arguments = (html.escape(text, quote=False) for text in (command, arguments))
        xml = _TASK.format(id=entry.id, command=f'"{command}"', arguments=arguments)
        return {str(_saved_xml(entry.id)): xml}

    def install(self, entry: Entry) -> None:
        if _opens_a_console(launcher := _windowless(entry.argv[0])):
            raise ConfigError(
                f"{launcher} would open a console window every minute, as in some of uv's "
                "environments; upgrade uv and install emrg-tick again, or install it with pipx"
            )
        with writing(self.render(entry), "utf-16"):
            # The Microsoft Store's Python writes somewhere else than it is told to.
            path = os.path.realpath(_saved_xml(entry.id))
            require(["schtasks", "/Create", "/F", "/TN", entry.id, "/XML", path])

    def uninstall(self, id: str) -> None:
        if call(["schtasks", "/Query", "/TN", id]).status == 0:
            require(["schtasks", "/Delete", "/F", "/TN", id])
        remove_file(_saved_xml(id))

    def entries(self) -> dict[str, list[str]]:
        # From the copies, because schtasks prints in a code page that may not hold the paths.
        copies = files_of_ours(_saved_xml("").parent, ".xml")
        return {id: _argv(data) for id, data in copies.items()}

    def check(self, id: str) -> None:
        done = call(["schtasks", "/Query", "/TN", id, "/XML"])
        if done.status or b"<Enabled>false<" in done.out.replace(b"\0", b""):
            raise Failure(f"the task {id} is missing or disabled; run `emrg-tick install`")


def _windowless(python: str) -> str:
    return re.sub(r"(?i)python\.exe$", "pythonw.exe", python)


def _opens_a_console(program: str) -> bool:
    """By the subsystem that its executable's header names."""
    with suppress(OSError), open(program, "rb") as file:
        head = file.read(4096)
        header = head[int.from_bytes(head[60:64], "little") :]
        return head.startswith(b"MZ") and header.startswith(b"PE") and header[92:94] == b"\3\0"
    return False


def _argv(xml: bytes) -> list[str]:
    try:
        task = ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return []
    return _split(f"{task.findtext('.//{*}Command')} {task.findtext('.//{*}Arguments')}")


def _saved_xml(id: str) -> Path:
    local = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
    return Path(local, "emrg-tick", f"{id}.xml")


def _split(line: str) -> list[str]:
    """The reverse of `list2cmdline`: backslashes are special only before a quote."""

    def unescape(found: re.Match[str]) -> str:
        pairs, odd = divmod(len(found[1]), 2)
        return "\\" * pairs + '"' * odd

    words = re.findall(r'(?:\\[\\"]|"(?:\\.|[^"\\])*"|\S)+', line)
    return [re.sub(r'(\\*)"', unescape, word) for word in words]
