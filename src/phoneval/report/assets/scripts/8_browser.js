// The utterance browser: its filters, its list, and the links that lead to it.

const PAGE = 10;
const PAPER_WIDTH = 660;
const form = byId("filters");
const browser = { board: null, listing: null, confusion: null, filters: null, found: [], width: 0 };

function fillMenu(name, everything, choices) {
  const menu = form.elements[name];
  const options = document.createDocumentFragment();
  for (const [value, text] of [["", everything], ...choices])
    options.append(new Option(text, value));
  menu.replaceChildren(options);
  menu.closest("label").hidden = choices.length < 2;
}

function fillMenus({ systems, pairs, utterances, clips }) {
  const sorted = (values) => [...new Set(values)].sort(naturalOrder).map((value) => [value, value]);
  fillMenu("system", "All", [...systems.entries()]);
  fillMenu("language", "All", sorted(utterances.map((each) => each.language)));
  fillMenu("speaker", "All", sorted(utterances.map((each) => each.speaker)));
  fillMenu("phone", "Any", sorted(pairs.flat().filter((phone) => phone !== null)));
  const isMixed = clips.includes(null) && clips.some((clip) => clip !== null);
  form.elements.audible.closest("label").hidden = !isMixed;
}

function clearFilters() {
  for (const name of ["system", "language", "speaker", "phone", "least", "most", "search"]) {
    form.elements[name].value = "";
  }
  form.elements.audible.checked = false;
  browser.confusion = null;
}

// Show a board's utterances, filtered by what `wanted` has: menu values, and a confusion.
async function browse(board, { confusion = null, ...menus } = {}) {
  browser.board = board;
  showPanel("board", board);
  byId("list").setAttribute("aria-busy", "true");
  const [listing] = await Promise.all([listingOf(board), document.fonts.load(CELL.font)]);
  if (browser.board !== board) return; // A later choice overtook this one.
  if (browser.listing !== listing) fillMenus(listing);
  clearFilters();
  Object.assign(browser, { listing, confusion });
  for (const [name, value] of Object.entries(menus)) {
    const menu = form.elements[name];
    // A sample may lack a speaker or a language, and should then show nothing, not everything.
    if (value && ![...menu.options].some((each) => each.value === value))
      menu.add(new Option(value));
    menu.value = value ?? "";
  }
  refresh();
  byId("list").setAttribute("aria-busy", "false");
}

function readFilters() {
  const value = (name) => form.elements[name].value;
  const number = (name) => (value(name) === "" ? null : Number(value(name)));
  const { confusion, listing } = browser;
  const isMarked = confusion
    ? ([said, heard]) => said === confusion.said && heard === confusion.heard
    : (pair) => pair.includes(value("phone"));
  return {
    system: number("system"),
    language: value("language"),
    speaker: value("speaker"),
    least: number("least"),
    most: number("most"),
    search: value("search").trim().toLowerCase(),
    audible: form.elements.audible.checked,
    order: value("order"),
    marked: confusion || value("phone") ? listing.pairs.map(isMarked) : null,
  };
}

function refresh() {
  browser.filters = readFilters();
  browser.found = findUtterances(browser.listing, browser.filters);
  byId("found").replaceChildren(...describeFound());
  redraw(PAGE, byId("list").clientWidth);
}

function redraw(count, width) {
  stopPlaying();
  browser.width = width;
  byId("list").replaceChildren();
  showMore(count);
}

function rewrap(width = byId("list").clientWidth) {
  if (browser.listing && width !== browser.width) redraw(byId("list").children.length, width);
}

function describeFound() {
  const { listing, found, confusion, filters } = browser;
  const held = listing.utterances.length;
  if (!held) return ["This test’s utterances are not in the page."];
  const all = counted(held, "utterance") + (held < listing.total ? " in the sample" : "");
  const text = found.length === held ? all : `${wholeNumber(found.length)} of ${all}`;
  if (!confusion) return [text];
  let times = 0;
  for (const { answers } of found) {
    for (const { alignment } of answers)
      times += alignment.filter((pair) => filters.marked[pair]).length;
  }
  const phone = (label) =>
    label === null ? "nothing" : element("bdi", { className: "ipa" }, label);
  const onclick = () => {
    browser.confusion = null;
    refresh();
    byId("found").focus();
  };
  const chip = element(
    "button",
    { type: "button", className: "chip", title: "Remove this filter", onclick },
    ...[phone(confusion.said), " → ", phone(confusion.heard), " ✕"],
  );
  return [chip, ` ${counted(times, "time")}, in ${text}`];
}

function showMore(count) {
  const { listing, found, filters } = browser;
  const list = byId("list");
  const gutter = parseFloat(getComputedStyle(list).getPropertyValue("--gutter"));
  const view = { ...listing, marked: filters.marked, width: browser.width - gutter };
  const start = list.children.length;
  const items = found.slice(start, start + count).map((each) => listItem(each, view));
  list.append(...items);
  byId("more").hidden = start + count >= found.length;
  return items;
}

function listItem({ utterance, answers }, view) {
  const known = ["language", "speaker"].filter((name) => utterance[name] !== NO_VALUE);
  const heading = element(
    "header",
    {},
    playButton(utterance),
    element("h3", {}, element("bdi", {}, utterance.id)),
    ...known.map((name) => element("bdi", { className: "tag" }, `${name} ${utterance[name]}`)),
    element("bdi", { className: "ipa words" }, utterance.reference),
    element("ul", { className: "rates" }, ...answers.map((answer) => rates(answer, view))),
  );
  const written = form.elements.written.checked ? asWritten(utterance, answers, view) : null;
  return element(
    "li",
    { className: "card", tabIndex: -1 },
    heading,
    alignmentView(answers, view),
    written,
  );
}

function rates({ system, text, per, pfer }, { systems }) {
  const figure = (name, value) =>
    value === null ? [] : [` ${name} `, element("data", { value }, value.toFixed(1))];
  const failure = text === null ? element("span", { className: "warning" }, " (failed)") : null;
  const name = element("bdi", {}, systems[system]);
  return element("li", {}, name, failure, ...figure("PER", per), ...figure("PFER", pfer));
}

function asWritten(utterance, answers, { systems }) {
  const texts = [
    ["Reference", utterance.reference],
    ...answers.map((a) => [systems[a.system], a.text]),
  ];
  const lines = texts.flatMap(([name, text]) => [
    element("dt", {}, name),
    element("dd", { className: "ipa" }, text ?? ""),
  ]);
  return element("dl", { className: "about written" }, ...lines);
}

function wantedBy(link) {
  const { heard, language, speaker } = link.dataset;
  const said = link.closest("[data-said]")?.dataset.said;
  const confusion = heard === undefined ? null : { said: said || null, heard: heard || null };
  return { system: link.closest("[data-system]").dataset.system, language, speaker, confusion };
}

function startBrowser() {
  const boardOf = (node) => Number(node.closest("[data-board]").dataset.board);
  onEvent("change", '[data-switch="board"]', (menu) => browse(Number(menu.value)));
  onEvent("submit", "#filters", (_, event) => event.preventDefault());
  onEvent("input", "#filters [name]", (field) => {
    if (field.name === "phone") browser.confusion = null;
    if (browser.listing) refresh();
  });
  onEvent("click", "#clear", () => browse(browser.board));
  onEvent("click", "#more", () => showMore(2 * PAGE)[0].focus());
  onEvent("click", "[data-show-system]", (link) => {
    showPanel(`system-${boardOf(link)}`, link.dataset.showSystem);
    if (browser.board !== boardOf(link)) browse(boardOf(link));
  });
  onEvent("click", "[data-browse]", async (link) => {
    await browse(boardOf(link), wantedBy(link));
    location.hash = "errors"; // So that the browser's Back button returns there.
    location.hash = "utterances";
    byId("found").focus({ preventScroll: true });
  });
  let settling;
  addEventListener("resize", () => {
    clearTimeout(settling);
    settling = setTimeout(rewrap, 200);
  });
  addEventListener("beforeprint", () => rewrap(PAPER_WIDTH));
  addEventListener("afterprint", () => rewrap());
  browse(0);
}

if (form) startBrowser();
