"""Draws the benchmarks' ratios as SVG: a bar for each row, from 1, on a logarithmic scale."""

import math
from html import escape
from typing import Any

LEAST, MOST = 0.25, 32.0
LABEL_WIDTH, PLOT_WIDTH, FIGURE_WIDTH, PITCH, TOP = 170, 230, 50, 15, 62
COLUMN_WIDTH = LABEL_WIDTH + PLOT_WIDTH + FIGURE_WIDTH
AHEAD, BEHIND, MISSED = "#0072b2", "#999999", "#d55e00"


def place(ratio: float) -> float:
    return LABEL_WIDTH + PLOT_WIDTH * math.log(min(max(ratio, LEAST), MOST) / LEAST) / math.log(MOST / LEAST)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(left: float, right: float, y: float, height: float, colour: str) -> str:
    return (f'<rect x="{min(left, right):.1f}" y="{y:.0f}" width="{max(abs(right - left), 1.5):.1f}" '
            f'height="{height:.0f}" fill="{colour}"/>')


def row(result: dict[str, Any], y: int) -> list[str]:
    label = text(LABEL_WIDTH - 6, y + 10, result["name"], "end")
    if "error" in result:
        return [label, text(place(1) + 4, y + 10, "failed")]
    ratio = result["ratio"]
    colour = MISSED if not result["met"] else AHEAD if ratio >= 1 else BEHIND
    shapes = [label, box(place(1), place(ratio), y + 2, PITCH - 5, colour),
              text(COLUMN_WIDTH - 8, y + 10, f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}", "end")]
    if 0 < result["must"] <= MOST:
        shapes.append(box(place(result["must"]), place(result["must"]), y, PITCH - 1, "black"))
    return shapes


def column(results: list[dict[str, Any]], number: int) -> list[str]:
    shapes = [f'<g transform="translate({number * COLUMN_WIDTH})">']
    for tick in (0.5, 1, 2, 4, 8, 16):
        shapes += [box(place(tick), place(tick), TOP - 4, len(results) * PITCH + 4, "#e4e4e4"),
                   text(place(tick), TOP - 8, f"{tick:g}", "middle")]
    return shapes + [shape for at, each in enumerate(results) for shape in row(each, TOP + at * PITCH)] + ["</g>"]


def draw(results: list[dict[str, Any]]) -> str:
    rows = math.ceil(len(results) / 2) if len(results) > 30 else len(results)
    width, height = 2 * COLUMN_WIDTH, TOP + rows * PITCH + 10
    shapes = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
              'font-family="sans-serif" font-size="11">', box(0, width, 0, height, "white"),
              text(10, 16, f"The best peer's time over Corbel's. Bars end at {MOST:g}; the black mark is the must.")]
    for at, (colour, meaning) in enumerate([(AHEAD, "ahead"), (BEHIND, "behind"), (MISSED, "below its must")]):
        shapes += [box(10 + at * 80, 20 + at * 80, 24, 10, colour), text(24 + at * 80, 33, meaning)]
    for number, start in enumerate(range(0, len(results), rows)):
        shapes += column(results[start:start + rows], number)
    return "\n".join(shapes) + "\n</svg>\n"
