// From a phone, a confusion or a group to its examples. Those of a score are in the list of
// utterances. An analysis brings its own, which a dialog shows.

const LINKS = "[data-phone], [data-hypothesis], [data-group]";
const dialog = byId("examples");

function utterancesBehind(link, test) {
  const { phone, reference, hypothesis, column, group } = link.dataset;
  const system = link.closest("[data-system]")?.dataset.system;
  // A symbol that was repaired or set aside is no phone of an alignment.
  const wanted = link.closest(".audit")
    ? { search: phone, written: "yes" }
    : column
      ? { [column === "id" ? "id" : GROUP + column]: group }
      : { phone, reference, hypothesis };
  return addressOf("utterances", { test, system, examples: null, ...wanted }, withoutFilters());
}

// A group, such as a language, may be an option of its card's own menu.
function menuFor(link, card) {
  const offers = (menu) => [...menu.options].some((each) => each.value === link.textContent);
  return link.dataset.column && all("select", card).find(offers);
}

onEvent("click", LINKS, (link) => {
  const card = link.closest("[data-examples-in]");
  const menu = card && menuFor(link, card);
  if (menu) {
    go(addressOf(card.id, { [menu.dataset.menu]: link.textContent }), link).then(() =>
      menu.focus(),
    );
  } else if (card) {
    const position = linksOf.get(card).indexOf(link);
    go(addressOf(card.id, { examples: position }), link);
  } else {
    const test = link.closest("[data-test]")?.dataset.test ?? byId("test").value;
    // A group of no column is a system, which leads to its errors.
    const { column, group } = link.dataset;
    const errors = addressOf("errors", { test, "errors-of": group }, withoutFilters());
    go(column === "" ? errors : utterancesBehind(link, test), link);
  }
});

// Sorting a table moves its links, but must not change their addresses.
const linksOf = new Map(all("[data-examples-in]").map((card) => [card, all(LINKS, card)]));

async function showExamples(values) {
  const card = byId(readAddress().place);
  const isAsked = values.has("examples") && card?.dataset.examplesIn;
  const link = isAsked && linksOf.get(card)[values.get("examples")];
  if (!link) return dialog.close();
  const { transcripts, tests } = await packedData(card.dataset.examplesIn);
  const { phone, reference, hypothesis, column, group, examples } = link.dataset;
  const ids = column === "id" ? [group] : JSON.parse(examples ?? "[]");
  const subject = column
    ? [group]
    : phone
      ? [ipa(phone)]
      : [ipa(reference), " → ", ipa(hypothesis)];
  const texts = new Map(transcripts);
  const items = ids.map((id) =>
    element("li", {}, element("bdi", {}, id), transcriptList(texts.get(id) ?? [])),
  );
  const further = tests.map((test) => {
    const href = utterancesBehind(link, test);
    return element("p", {}, element("a", { href }, `Look it up in the utterances of ${test}`));
  });
  const none = further.length
    ? ""
    : "This page holds none. A run on this corpus would add its utterances.";
  byId("examples-title").replaceChildren("Examples of ", ...subject);
  byId("examples-list").replaceChildren(
    items.length ? element("ol", {}, ...items) : element("p", { className: "note" }, none),
    ...further,
  );
  if (!dialog.open) dialog.showModal();
}

views.push(showExamples);

dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
onEvent("click", "#examples-close", () => dialog.close());
dialog.addEventListener("close", () => {
  const { place, values } = readAddress();
  if (dialog.open || !values.has("examples")) return;
  history.replaceState(null, "", addressOf(place, { examples: null }));
  remember();
});
