"""A chart of ratios, as SVG: a bar for each on a logarithmic axis."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 250, 60, 44, 30


@dataclass
class Bar:
    name: str
    ratio: float


def label(ratio: float) -> str:
    if ratio >= 100:
        return f"{ratio:,.0f}"
    return f"{ratio:.3g}" if ratio >= 0.1 else f"1/{1 / ratio:.0f}"


def draw_chart(bars: list[Bar], caption: str) -> str:
    ratios = [1.0, *(bar.ratio for bar in bars)]
    least, most = math.floor(math.log10(min(ratios))), math.floor(math.log10(max(ratios))) + 1
    bottom = TOP + ROW * len(bars)

    def x(ratio: float) -> float:
        return round(LEFT + (math.log10(ratio) - least) / (most - least) * (WIDTH - LEFT - RIGHT), 1)

    def text(at_x: float, at_y: float, anchor: str, words: str) -> str:
        return f'<text x="{at_x}" y="{at_y}" text-anchor="{anchor}">{escape(words)}</text>'

    def line(at_x: float, top: float, end: float, style: str) -> str:
        return f'<line x1="{at_x}" x2="{at_x}" y1="{top}" y2="{end}" {style}/>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 52}" font-family="sans-serif" '
        'font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 24, "middle", "Speed as a multiple of the yardstick"),
    ]
    for ratio in (10.0**power for power in range(least, most + 1)):
        parts += [line(x(ratio), TOP, bottom, 'stroke="#ddd"'), text(x(ratio), bottom + 16, "middle", label(ratio))]
    for index, bar in enumerate(bars):
        y = TOP + ROW * index
        end = x(bar.ratio)
        parts.append(f'<rect x="{LEFT}" y="{y + 6}" width="{end - LEFT:.1f}" height="18" fill="#5b9bd5"/>')
        parts += [text(LEFT - 10, y + 20, "end", bar.name), text(end + 6, y + 20, "start", label(bar.ratio))]
    return "\n".join([*parts, text(WIDTH / 2, bottom + 40, "middle", caption), "</svg>\n"])
