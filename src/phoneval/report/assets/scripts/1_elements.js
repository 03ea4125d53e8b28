// Text reaches the page only through `element`, which never reads it as markup.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null));
  return made;
}

function onEvent(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

const byId = (id) => document.getElementById(id);
const wholeNumber = (value) => value.toLocaleString("en");
const counted = (number, noun) => `${wholeNumber(number)} ${noun}${number === 1 ? "" : "s"}`;
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

onEvent("click", "[data-copy]", async (button) => {
  const source = byId(button.dataset.copy);
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.innerText);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected: now copy it";
  }
});
