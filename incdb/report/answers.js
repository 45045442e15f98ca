// Asking a question: of the server, or of the answers that a report holds. Nothing else knows which.

// Gives { rows, notes }. The question gets the filters that it takes, unless `given` has its own or null for them.
async function ask(question, given = {}) {
  const { takes } = data.questions[question];
  const chosen = Object.entries(filters()).filter(([name]) => !(name in given));
  const taken = Object.fromEntries(chosen.filter(([name]) => takes.includes(name)));
  const { rows, notes } = await (report ? held(question, given) : served(question, { ...taken, ...given }));
  const ignored = new Set(chosen.map(([name]) => !(name in taken) && IGNORED[name]).filter(Boolean));
  const wider = ignored.size ? [`This counts ${[...ignored].join(" and ")}.`] : [];
  return { rows, notes: [...notes.map(plainly), ...wider] };
}

const IGNORED = { groups: "all groups", since: "all dates", until: "all dates", within: "all categories" };

// What the model knows, from `page_shop`. The views are laid out by it.
let shop;

// A report holds one answer for all products, groups or measures. These pick the rows that an argument asks for.
const PICKS = {
  subject: (row, { subject }) => row.item === subject,
  measure: (row, { measure }) => row.ordered_by === measure,
  groups: (row, { groups }) => groups.includes(row.group_name),
  max_length: (row, { max_length }) => row.items.length <= max_length,
  within: (row, { within, within_level }) => row.categories?.[shop.levels.indexOf(within_level)] === within,
};

async function held(question, given) {
  const agrees = (name, value) => JSON.stringify(given[name] ?? undefined) === JSON.stringify(value);
  const entry = report.answers.find(
    (each) => each.question === question && Object.entries({ level: undefined, ...each.given }).every((one) => agrees(...one)),
  );
  entry.answer ??= unpacked(entry.packed);
  const answer = await entry.answer;
  const picks = Object.keys(PICKS).filter((name) => given[name] != null);
  const rows = answer.rows.filter((row) => picks.every((name) => PICKS[name](row, given)));
  const notes = rows.length || !answer.rows.length ? answer.notes : [data.questions[question].why_none];
  return { rows: "top" in entry.given ? rows : rows.slice(0, given.top), notes };
}

async function unpacked(packed) {
  const letters = atob(packed);
  const bytes = new Uint8Array(letters.length).map((_, index) => letters.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { columns, rows, notes, error } = await new Response(stream).json();
  if (error) throw new Error(error);
  return { rows: rows.map((row) => Object.fromEntries(columns.map((name, place) => [name, row[place]]))), notes };
}

// The server's answers since the last refresh, and the questions that are under way.
const asked = new Map();

function served(question, given) {
  const path = `${question}?${query({ ...given, names: true })}`;
  if (!asked.has(path)) {
    const entry = { controller: new AbortController() };
    entry.answer = fetched(path, entry.controller.signal);
    entry.answer.then(
      () => (entry.done = true),
      () => asked.get(path) === entry && asked.delete(path),
    );
    asked.set(path, entry);
  }
  return asked.get(path).answer;
}

// The reader has left the view, so the server can stop working for it.
function dropOpenQuestions() {
  for (const [path, { done, controller }] of asked) {
    if (done) continue;
    controller.abort();
    asked.delete(path);
  }
}

const TOKEN = "incdb.token";

async function fetched(path, signal) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const response = await fetch(`api/${path}`, { headers, signal }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (response?.ok && body) return body;
  throw Object.assign(new Error(body?.error ?? "The server does not answer."), { status: response?.status });
}
