"""A chart of speed against error, in SVG: a panel for each model, all on the same axes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

# For each precision. The points of `auto` are joined by a line.
COLOURS = {"float32": "#718096", "bf16": "#2f855a", "int8": "#c05621", "auto": "#2b6cb0"}
COLUMNS, WIDTH, HEIGHT, LEFT, TOP, GAP_X, GAP_Y = 3, 210, 130, 44, 72, 54, 52
# As a power of 10. A smaller error is drawn there.
LEAST_ERROR = -4


@dataclass(frozen=True)
class Point:
    precision: str
    error: float
    speed: float

    @property
    def exponent(self) -> float:
        return math.log10(max(self.error, 10.0**LEAST_ERROR))


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def marker(x: float, y: float, precision: str) -> str:
    """`auto` may make the same library as another precision, so its dot fits in their rings."""
    colour = COLOURS[precision]
    ring = f'r="5" fill="none" stroke="{colour}" stroke-width="2"'
    style = f'r="2.5" fill="{colour}"' if precision == "auto" else ring
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" {style}/>'


def panel(title: str, points: Sequence[Point], worst: int, fastest: int) -> Iterator[str]:
    """Its axes end at an error of 10 ** `worst`, and at a speed of `fastest`. A line marks 1."""

    def x(exponent: float) -> float:
        return WIDTH * (exponent - LEAST_ERROR) / (worst - LEAST_ERROR)

    def y(speed: float) -> float:
        return HEIGHT * (1 - speed / fastest)

    yield text(0, -8, title)
    for exponent in range(LEAST_ERROR, worst + 1):
        yield f'<path d="M{x(exponent):.0f} 0V{HEIGHT}" stroke="#e2e8f0"/>'
        bound = "\N{LESS-THAN OR EQUAL TO}" if exponent == LEAST_ERROR else ""
        yield text(x(exponent), HEIGHT + 15, f"{bound}{10.0 ** (exponent + 2):g}%", "middle")
    for speed in range(fastest + 1):
        colour = "black" if speed == 1 else "#e2e8f0"
        yield f'<path d="M0 {y(speed):.0f}H{WIDTH}" stroke="{colour}"/>'
        if speed and speed % math.ceil(fastest / 8) == 0:
            yield text(-8, y(speed) + 4, f"{speed}x", "end")
    line = " ".join(
        f"{x(p.exponent):.1f},{y(p.speed):.1f}" for p in points if p.precision == "auto"
    )
    yield f'<polyline points="{line}" fill="none" stroke="{COLOURS["auto"]}"/>'
    for point in points:
        yield marker(x(point.exponent), y(point.speed), point.precision)


def draw(title: str, legend: Mapping[str, str], panels: Mapping[str, Sequence[Point]]) -> str:
    """`legend` has the words for each precision, and `panels` the points for each title."""
    points = [point for group in panels.values() for point in group]
    worst = max(LEAST_ERROR + 1, *(math.ceil(point.exponent) for point in points))
    fastest = max(math.ceil(point.speed) for point in points)
    width = LEFT + COLUMNS * (WIDTH + GAP_X) - GAP_X // 2
    height = TOP + math.ceil(len(panels) / COLUMNS) * (HEIGHT + GAP_Y) - GAP_Y // 2

    parts = [f'<rect width="{width}" height="{height}" fill="white"/>', text(LEFT, 16, title)]
    for number, (precision, words) in enumerate(legend.items()):
        left = LEFT + 80 * number
        parts += [marker(left + 5, 33, precision), text(left + 15, 37, words)]
    for number, (name, group) in enumerate(panels.items()):
        row, column = divmod(number, COLUMNS)
        corner = f"{LEFT + column * (WIDTH + GAP_X)} {TOP + row * (HEIGHT + GAP_Y)}"
        parts += [
            f'<g transform="translate({corner})">',
            *panel(name, group, worst, fastest),
            "</g>",
        ]
    frame = f'width="{width}" height="{height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
