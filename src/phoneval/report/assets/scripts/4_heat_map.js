// A heat map is one stop for the Tab key. The arrow keys move among its filled cells.

function filledCells(table) {
  const rows = [...table.querySelectorAll("tbody tr")];
  return rows.flatMap((row, y) =>
    [...row.querySelectorAll("td")].flatMap((cell, x) =>
      cell.firstChild ? [{ x, y, button: cell.firstChild }] : [],
    ),
  );
}

function nextCell(cells, from, key) {
  const position = cells.indexOf(from);
  if (key === "ArrowLeft") return cells[position - 1];
  if (key === "ArrowRight") return cells[position + 1];
  if (key === "Home") return cells[0];
  if (key === "End") return cells.at(-1);
  const sign = { ArrowUp: -1, ArrowDown: 1 }[key];
  const beyond = cells.filter(({ y }) => sign * (y - from.y) > 0);
  const away = (cell, axis) => Math.abs(cell[axis] - from[axis]);
  return beyond.sort((a, b) => away(a, "y") - away(b, "y") || away(a, "x") - away(b, "x"))[0];
}

for (const table of document.querySelectorAll("table.heat")) {
  table.querySelectorAll("button").forEach((button, position) => {
    button.tabIndex = position ? -1 : 0;
  });
}

onEvent("keydown", "table.heat button", (button, event) => {
  const cells = filledCells(button.closest("table"));
  const from = cells.find((cell) => cell.button === button);
  const next = nextCell(cells, from, event.key);
  if (!next) return;
  event.preventDefault();
  for (const cell of cells) cell.button.tabIndex = cell === next ? 0 : -1;
  next.button.focus();
});
