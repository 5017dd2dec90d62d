"""Makes the notebook of the churn walk-through from its page. Run this after a change to the page."""

import re
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/churn.md"
NOTEBOOK = ROOT / "examples/churn.ipynb"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def from_page() -> nbformat.NotebookNode:
    # The notebook lies in a folder beside the page's.
    page = re.sub(r"\]\((?=[\w-]+\.md)", "](../docs/", PAGE.read_text())
    parts = re.split(r"^```python\n(.*?)^```\n", page, flags=re.MULTILINE | re.DOTALL)
    kinds = nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell
    cells = [kinds[i % 2](part.strip(), id=f"cell-{i}") for i, part in enumerate(parts) if part.strip()]
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


if __name__ == "__main__":
    nbformat.write(from_page(), NOTEBOOK)
