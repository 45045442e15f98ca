// All that the page shows is in its address, so Back, a reload and a bookmark bring it back.

const address = () => new URLSearchParams(location.hash.slice(1));

// A list becomes a repeated part, and a part that is null is left out.
const query = (parts) =>
  new URLSearchParams(Object.entries(parts).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one])));

// The group, period and category that the page is about, as the questions take them. A report has its maker's.
function filters() {
  if (report) return report.filters;
  const part = (name) => address().get(name) || null;
  const date = (name) => (/^\d{4}-\d\d-\d\d$/.test(part(name)) && Date.parse(part(name)) ? part(name) : null);
  const groups = part("groups") && [part("groups")];
  const all = { groups, since: date("since"), until: date("until"), within: part("within") };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

const UNFILTERED = { groups: null, since: null, until: null, within: null };

// Every link keeps the filters and the cart.
const hashOf = (parts) => `#${query({ ...(report ? {} : filters()), cart: address().getAll("cart"), ...parts })}`;
const link = (parts, ...children) => element("a", { href: hashOf(parts) }, children);

// The address that the page shows. When the reader leaves it, the browser already has the next.
let shownHash = location.hash;

function changedHash(parts) {
  const changed = address();
  for (const [name, value] of Object.entries(parts)) value == null ? changed.delete(name) : changed.set(name, value);
  return `#${changed}`;
}

// Change parts of the address, without a step in the history.
function remember(parts) {
  history.replaceState(history.state, "", changedHash(parts));
  shownHash = location.hash;
}

// The keyboard's place outlives the elements: it is the key of a row or panel, and a control's number in that.
const controlsIn = (holder) => [...holder.querySelectorAll("a, button, input")];

function placeOf(control) {
  const holder = control.closest("[data-key]");
  return holder && { key: holder.dataset.key, number: controlsIn(holder).indexOf(control) };
}

function returnTo(place) {
  const holder = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === place?.key);
  if (holder) controlsIn(holder)[place.number]?.focus({ preventScroll: true });
}

function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

// A product, or with a level a category. Only a word too long for any column may be broken.
function itemLink(code, name = code, level = null) {
  const parts = level ? { view: "category", level, name: code } : { view: "product", code };
  return link(parts, element("bdi", { className: /\S{21}/.test(name) ? "long" : "" }, name));
}
