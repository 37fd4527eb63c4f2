"""Stand-ins for crontab, systemctl, loginctl, launchctl and schtasks, kept in the home folder."""

import os
import sys

PROGRAMS = ("crontab", "systemctl", "loginctl", "launchctl", "schtasks", "lark-cli")


def main(program, argv):
    folder = os.path.expanduser("~")
    with open(os.path.join(folder, "system.calls"), "a", encoding="utf-8") as log:
        log.write(f"{[program, *argv]!r}\n")
    refusals = os.path.join(folder, "system.refuses")
    if os.path.exists(refusals):
        with open(refusals) as file:
            if any(word in (program, *argv) for word in file.read().split()):
                sys.exit("refused")
    table = os.path.join(folder, "crontab")
    if program == "lark-cli":
        sys.exit("a test reached for the lark-cli on PATH")
    elif program == "loginctl":
        print("Linger=yes")
    elif program == "crontab" and argv == ["-"]:
        with open(table, "wb") as file:
            file.write(sys.stdin.buffer.read())
    elif program == "crontab" and not os.path.exists(table):
        sys.exit("no crontab for this user")
    elif program == "crontab" and argv == ["-l"]:
        with open(table, "rb") as file:
            sys.stdout.buffer.write(file.read())
    elif program == "crontab" and argv == ["-r"]:
        os.remove(table)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
