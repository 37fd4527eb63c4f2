"""A stand-in for `gh api` that asks a server over plain HTTP, and prints as gh 2.23 does."""

import os
import re
import sys
from http.client import HTTPConnection

headers, body = {}, None
match sys.argv[1:5]:
    case ["api", "-X", method, path]:
        flags = sys.argv[5:]
    case _:
        sys.exit("unknown arguments")
match [flag for flag in flags if flag not in ("--paginate", "--include")]:
    case ["-H", header]:
        headers = dict([header.split(": ")])
    case ["--input", name]:
        with open(name, "rb") as file:
            body = file.read()
    case [unknown, *_]:
        sys.exit(f"unknown flag: {unknown}")
if "GH_ENTERPRISE_TOKEN" not in os.environ:
    print("To get started with GitHub CLI, please run:  gh auth login", file=sys.stderr)
    sys.exit(4)
path = f"/api/v3/{path}"
while path:
    connection = HTTPConnection(os.environ["GH_HOST"])
    try:
        connection.request(method, path, body, headers)
        answer = connection.getresponse()
    except OSError:
        sys.exit(f'{method.title()} "{path}": EOF')
    if answer.status >= 400:
        sys.exit(f"gh: {answer.read().decode()} (HTTP {answer.status})")
    if "--include" in flags:
        lines = "".join(f"{name}: {value}\r\n" for name, value in answer.getheaders())
        sys.stdout.buffer.write(f"HTTP/1.1 {answer.status} OK\n{lines}\r\n".encode())
    sys.stdout.buffer.write(answer.read())
    link = re.match(r'<http://[^/]*(.*)>; rel="next"', answer.getheader("Link", ""))
    path = "--paginate" in flags and link and link[1]
