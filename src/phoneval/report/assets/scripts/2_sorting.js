// Each body of a table is sorted by itself, so published figures never mix with measured ones.

function sortKey(cell) {
  if (cell.tagName === "TH") return cell.textContent.trim();
  const figure = cell.querySelector("data");
  return figure ? Number(figure.value) : null;
}

function compareKeys(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "string" ? naturalOrder(a, b) : a - b);
}

onEvent("click", "button.sort", (button) => {
  const heading = button.closest("th");
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  for (const body of table.tBodies) {
    const rows = [...body.rows].filter((row) => !row.classList.contains("divider"));
    const key = (row) => sortKey(row.cells[heading.cellIndex]);
    body.append(...rows.sort((a, b) => compareKeys(key(a), key(b), sign)));
  }
});
