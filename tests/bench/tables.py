"""Printing Markdown tables, each row as soon as it is known."""


def table(header, rows):
    for part in ([header, ["---"] * len(header)], rows):
        for row in part:
            print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def met(is_met):
    return "yes" if is_met else "**no**"
