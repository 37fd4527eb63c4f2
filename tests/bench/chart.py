"""The replay as an SVG bar chart: a panel for each measure, and a bar for each policy."""

PANELS = {
    "Rounds in the week": lambda outcome: outcome.rounds,
    "Median wait, minutes": lambda outcome: round(outcome.median, 1),
    "API calls in the week": lambda outcome: outcome.calls,
}
LEFT, PANEL, BAR, ROW = 190, 210, 150, 32


def draw(outcomes):
    width, height = LEFT + PANEL * len(PANELS), 56 + ROW * len(outcomes)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for row, outcome in enumerate(outcomes):
        parts.append(f'<text x="12" y="{60 + row * ROW}">{outcome.policy}</text>')
    for column, (title, measure) in enumerate(PANELS.items()):
        x, most = LEFT + column * PANEL, max(map(measure, outcomes))
        parts.append(f'<text x="{x}" y="26" font-weight="bold">{title}</text>')
        for row, outcome in enumerate(outcomes):
            length, y = round(BAR * measure(outcome) / most), 45 + row * ROW
            colour = "#1a7f64" if "feishu" in outcome.policy else "#a5adb8"
            parts.append(f'<rect x="{x}" y="{y}" width="{length}" height="20" fill="{colour}"/>')
            parts.append(f'<text x="{x + length + 6}" y="{y + 15}">{measure(outcome):,}</text>')
    return "\n".join([*parts, "</svg>\n"])
