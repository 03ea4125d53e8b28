// Menus that show one panel of several. Menus of the same name move together.

function showPanel(name, position) {
  for (const menu of document.querySelectorAll(`[data-switch="${name}"]`)) menu.value = position;
  const panels = [...document.querySelectorAll(`[data-panel="${name}"]`)];
  for (const panel of panels) {
    const siblings = panels.filter((other) => other.parentNode === panel.parentNode);
    panel.hidden = siblings.indexOf(panel) !== Number(position);
  }
}

onEvent("change", "[data-switch]", (menu) => showPanel(menu.dataset.switch, menu.value));
