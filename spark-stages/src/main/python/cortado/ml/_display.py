"""How notebooks show models and results. All text is escaped here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape

# A longer table starts folded.
MOST_OPEN_ROWS = 12


class Page(str):
    """A whole HTML page. A notebook shows it in a frame, so that its styles and scripts stay its own."""

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox="allow-scripts" title="Report" style="{style}" srcdoc="{escape(self)}"></iframe>'


def card(title: str, *parts: str) -> str:
    """The classes keep Jupyter from typesetting what stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(title)}</strong></p>{"".join(parts)}</div>'


def facts(values: Mapping[str, object]) -> str:
    left = 'style="text-align: left"'
    rows = [f"<tr><th {left}>{escape(name)}</th><td {left}>{_text(value)}</td></tr>" for name, value in values.items()]
    return f"<table>{''.join(rows)}</table>"


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]], bold: int | None = None) -> str:
    body = "".join(_row("td", row, index == bold) for index, row in enumerate(rows))
    content = f"<table><thead>{_row('th', header, False)}</thead><tbody>{body}</tbody></table>"
    return folded(title, content, len(rows) > MOST_OPEN_ROWS) if rows else ""


def lines(title: str, texts: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(text)}</li>" for text in texts)
    return folded(title, f"<ul>{items}</ul>", len(texts) > MOST_OPEN_ROWS) if texts else ""


def folded(title: str, content: str, closed: bool = True) -> str:
    return f"<details{'' if closed else ' open'}><summary>{escape(title)}</summary>{content}</details>"


def _row(tag: str, cells: Iterable[object], bold: bool) -> str:
    style = ' style="font-weight: bold"' if bold else ""
    return f"<tr{style}>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def _text(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
    return escape(str(value))
