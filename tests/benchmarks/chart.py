"""The mask table as an SVG bar chart, on a logarithmic scale."""

import math
from xml.sax.saxutils import escape

COLOURS = ["#1f7a5c", "#4a72b8", "#c98a2b", "#a35d9e"]
LEFT, DECADE, BAR = 270, 72, 13


def bar_chart(table):
    engines = list(next(iter(table.values())))
    shapes, y = [], 44
    for index, name in enumerate(engines):
        x = LEFT + 115 * index
        shapes.append(f'<rect x="{x}" y="14" width="11" height="11" fill="{COLOURS[index]}"/>')
        shapes.append(f'<text x="{x + 16}" y="24">{escape(name)}</text>')
    for title, figures in table.items():
        middle = y + BAR * len(engines) // 2 + 4
        shapes.append(
            f'<text x="{LEFT - 10}" y="{middle}" text-anchor="end">{escape(title)}</text>'
        )
        for colour, micros in zip(COLOURS, figures.values(), strict=False):
            width = max(1, round(DECADE * math.log10(micros * 10)))
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{width}" height="11" fill="{colour}"/>')
            shapes.append(f'<text x="{LEFT + width + 5}" y="{y + 10}">{micros:,.1f}</text>')
            y += BAR
        y += BAR
    shapes.append(
        f'<text x="{LEFT}" y="{y + 6}">µs, logarithmic from 0.1; shorter is better</text>'
    )
    size = f'width="840" height="{y + 20}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
