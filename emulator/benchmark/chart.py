"""Draws some of the comparison's rows as an SVG bar chart."""

from html import escape

from rows import Row, shown

MEASURES = ("Requests a second", "CPU a request, on disk, put/get", "Spawn", "Idle memory")
COLOURS = {"Azurite": "#9aa4b2", "Linarite": "#1f5fd6", "Bare hyper": "#cdd3dc"}
WIDTH, BAR_LEFT, BAR_WIDTH, PANEL_HEIGHT = 760, 90, 210, 112


def panel(row: Row, left: int, top: int) -> list[str]:
    figures = [row.azurite or 0, row.linarite, row.floor or 0]
    shapes = [f'<text x="{left}" y="{top}" font-weight="600">{escape(row.measure)}</text>']
    for index, ((name, colour), figure) in enumerate(zip(COLOURS.items(), figures, strict=True)):
        x, y = left + BAR_LEFT, top + 12 + 24 * index
        width = max(1, round(BAR_WIDTH * figure / max(figures)))
        shapes += [
            f'<text x="{left}" y="{y + 13}">{name}</text>',
            f'<rect x="{x}" y="{y}" width="{width}" height="17" rx="2" fill="{colour}"/>',
            f'<text x="{x + width + 6}" y="{y + 13}">{shown(figure)}</text>',
        ]
    return shapes


def draw(rows: list[Row]) -> str:
    chosen = [row for measure in MEASURES for row in rows if row.measure.startswith(measure)]
    height = 16 + PANEL_HEIGHT * ((len(chosen) + 1) // 2)
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1c2430">',
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>',
    ]
    for index, row in enumerate(chosen):
        shapes += panel(row, 16 + index % 2 * WIDTH // 2, 28 + index // 2 * PANEL_HEIGHT)
    return "\n".join([*shapes, "</svg>\n"])
