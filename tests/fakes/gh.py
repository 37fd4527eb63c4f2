"""A stand-in for `gh api` that asks a server over plain HTTP, and prints as gh 2.23 does."""

import os
import re
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

match sys.argv[1:]:
    case ["api", "-X", "GET", "notifications" as path, "--paginate"]:
        headers = {}
    case ["api", "-H", header, path]:
        headers = dict([header.split(": ")])
    case _:
        sys.exit("unknown arguments")
if "GH_ENTERPRISE_TOKEN" not in os.environ:
    print("To get started with GitHub CLI, please run:  gh auth login", file=sys.stderr)
    sys.exit(4)
url = f"http://{os.environ['GH_HOST']}/api/v3/{path}"
while url:
    try:
        with urlopen(Request(url, headers=headers)) as answer:
            sys.stdout.buffer.write(answer.read())
            link = re.match(r'<(.*)>; rel="next"', answer.headers.get("Link", ""))
    except HTTPError as error:
        sys.exit(f"gh: {error.read().decode()} (HTTP {error.code})")
    url = link and link[1]
