// A board's utterances, as utterances.py packs them. They are unpacked when first needed.

const FEATURE_UNIT = 48;
const NO_VALUE = "(none)";
const listings = new Map();

function listingOf(board) {
  if (!listings.has(board)) listings.set(board, unpack(byId(`listing-${board}`).textContent));
  return listings.get(board);
}

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const [about, lines] = await new Response(text).json();
  const utterances = lines.map(([id, language, speaker, reference, ...answers], position) => ({
    id,
    language: language ?? NO_VALUE,
    speaker: speaker ?? NO_VALUE,
    reference,
    clip: about.clips[position],
    answers: answers.map(readAnswer),
  }));
  return { ...about, utterances };
}

function readAnswer([text, alignment, errors, phones, featureCost], system) {
  const per = phones ? (100 * errors) / phones : null;
  const pfer =
    phones && featureCost !== null ? (100 * featureCost) / (FEATURE_UNIT * phones) : null;
  return { system, text, alignment, errors, per, pfer };
}

// The utterances that pass the filters, in order. One passes if any system shown does.
function findUtterances(listing, filters) {
  const { least, most, marked } = filters;
  const passes = ({ per, alignment }) =>
    (least === null || (per !== null && per >= least)) &&
    (most === null || (per !== null && per <= most)) &&
    (!marked || alignment.some((pair) => marked[pair]));
  const found = [];
  for (const utterance of listing.utterances) {
    if (filters.language && utterance.language !== filters.language) continue;
    if (filters.speaker && utterance.speaker !== filters.speaker) continue;
    if (filters.audible && utterance.clip === null) continue;
    if (filters.search && !utterance.id.toLowerCase().includes(filters.search)) continue;
    const answers =
      filters.system === null ? utterance.answers : [utterance.answers[filters.system]];
    if (answers.some(passes))
      found.push({ utterance, answers, key: ORDERS[filters.order](answers) });
  }
  return found.sort((a, b) => a.key - b.key);
}

const total = (answers, key) => answers.reduce((sum, answer) => sum + (answer[key] ?? 0), 0);
const ORDERS = {
  errors: (answers) => -total(answers, "errors"),
  worst: (answers) => -total(answers, "per"),
  best: (answers) => total(answers, "per"),
  listed: () => 0,
};
