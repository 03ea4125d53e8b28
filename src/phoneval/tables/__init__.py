"""One description of a table, rendered as terminal text, HTML, Markdown, LaTeX and CSV.

Every rendering escapes the cells, so users' text is never read as markup or as a formula.
"""

from phoneval.tables.cells import (
    Cell,
    Choice,
    Column,
    Confusion,
    Estimate,
    Group,
    Heading,
    Label,
    Phone,
    Row,
    cell_text,
    phone_text,
)
from phoneval.tables.table import Table

__all__ = [
    "Cell",
    "Choice",
    "Column",
    "Confusion",
    "Estimate",
    "Group",
    "Heading",
    "Label",
    "Phone",
    "Row",
    "Table",
    "cell_text",
    "phone_text",
]
