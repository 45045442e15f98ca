// The heading, the search box, the filters, and the view that the address names. Live, also signing in and keeping up.

const VIEWS = {
  overview: { draw: overview, tab: "Overview" },
  products: { draw: productsView, tab: "Products" },
  rules: { draw: rulesView, tab: "Rules" },
  categories: { draw: categoriesView, tab: "Categories" },
  rising: { draw: risingView, tab: "Rising" },
  groups: { draw: groupsView, tab: "Groups" },
  ...(report ? {} : { cart: { draw: cartView, tab: "Cart" } }),
  product: { draw: productView },
  category: { draw: categoryView },
  search: { draw: searchView },
  refreshes: { draw: refreshesView },
};
const main = document.querySelector("main");
const updatePanels = () => Promise.all([...main.querySelectorAll("section")].map((section) => section.update()));

// The model's health and knowledge date, and whether it `is_behind` the sales.
let state;

// An address that was edited by hand gets the view whose name starts most like its own.
function nearestView(parts) {
  const wanted = (parts.view ?? Object.keys(parts).find((name) => !parts[name]) ?? "").toLowerCase();
  const starts = [wanted, ...[...wanted].map((_, cut) => wanted.slice(0, -cut - 1))].filter((start) => start.length > 2);
  const alike = starts.flatMap((start) => Object.keys(VIEWS).filter((name) => name.startsWith(start)));
  return Object.hasOwn(VIEWS, wanted) ? wanted : (alike[0] ?? (parts.code ? "product" : "overview"));
}

// Where the reader was in each view that they have left, and where the keyboard last was.
const places = new Map();
let [lastFocus, turns] = [null, 0];
main.addEventListener("focusin", ({ target }) => (lastFocus = placeOf(target)));

// True unless another view was asked for meanwhile.
async function showView() {
  const turn = ++turns;
  if (main.ariaBusy !== "true") places.set(shownHash, { scroll: scrollY, focus: lastFocus });
  [shownHash, lastFocus, main.ariaBusy] = [location.hash, null, true];
  const parts = Object.fromEntries(address());
  const current = nearestView(parts);
  const tabs = Object.entries(VIEWS).filter(([, { tab }]) => tab);
  document.querySelector("nav").replaceChildren(
    ...tabs.map(([view, { tab }]) => Object.assign(link({ view }, tab), { ariaCurrent: view === current ? "page" : null })),
  );
  if (byId("search").value !== (parts.q ?? "")) byId("search").value = parts.q ?? "";
  const heading = showHeading();
  const panels = await Promise.resolve(VIEWS[current].draw(parts)).catch(({ message }) => fixedPanel("No answer", null, empty(message)));
  if (turn !== turns) return false;
  main.replaceChildren(...nodes(panels));
  document.title = `${main.querySelector("h2").textContent} - ${report?.model ?? "incdb"}`;
  await Promise.all([heading, updatePanels()]);
  if (turn === turns) main.ariaBusy = false;
  return turn === turns;
}

async function showHeading() {
  const { groups, since, until, within, min_support, min_confidence } = filters();
  const segment = nodes(groups && `of ${groups.join(" and ")}`, since && `from ${day(since)}`, until && `before ${day(until)}`);
  const least = nodes(min_support && `${percent(min_support)} of the baskets`, min_confidence && `${percent(min_confidence)} confidence`);
  const sentences = [
    shop.first_day && `Sales of ${day(shop.first_day)} to ${day(shop.last_day)}.`,
    segment.length > 0 && `Only the baskets ${segment.join(" ")}.`,
    within && `Only the category ${within}.`,
    least.length > 0 && `Only rules with at least ${least.join(" and ")}.`,
    state?.knowledge_date && `Updated on ${moment(state.knowledge_date)}.`,
  ];
  byId("scope").textContent = nodes(sentences).join(" ");
  byId("made").replaceChildren("Made by incdb. ", link({ view: "refreshes" }, "Recent updates"));
  showFilters();
  const [size = {}] = await ask("page_shop").then(({ rows }) => rows, () => []);
  byId("figures").replaceChildren(
    figures(["Baskets", whole(size.baskets)], ["Products", whole(size.products)], [`Net sales, ${IN_MONEY}`, money(size.net_value)]),
  );
}

function warn(text) {
  if (byId("warning").textContent !== text.replaceAll("`", "")) byId("warning").replaceChildren(...nodes(text ? withCommands(text) : null));
}

function warning({ health, is_behind }) {
  if (health === "broken") return "These figures cannot be updated, and may lack recent sales. Your administrator can see why with `incdb status`.";
  return is_behind ? "These figures are behind: the sales have changed since. Your administrator can update them with `incdb refresh`." : "";
}

// A new view starts at the top. One that was seen before is put back as it was left, once its lists are there.
window.onpopstate = async () => {
  if (takeToken()) return location.reload();
  if (!shop) return;
  const place = history.state && places.get(location.hash);
  dropOpenQuestions();
  const shown = showView();
  history.replaceState("seen", "");
  main.focus({ preventScroll: true });
  if (!place) scrollTo(0, 0);
  if (!(await shown)) return;
  if (place) scrollTo(0, place.scroll);
  if (document.activeElement !== main) return;
  if (place) returnTo(place.focus);
  else main.querySelector("[autofocus]")?.focus();
};

// A search is one step of the history, however many letters it has.
byId("search").oninput = ({ target }) => {
  const step = address().get("view") === "search" ? "replaceState" : "pushState";
  history[step]("seen", "", hashOf({ view: "search", q: target.value }));
  if (shop) showView();
};
byId("search").onkeydown = async ({ key, target, isComposing }) => {
  if (key !== "Enter" || !target.value || isComposing || !shop) return;
  const found = await Promise.all([search(target.value), searchCategories(target.value)]).catch(() => []);
  const [first] = found.flat().sort((a, b) => b.closeness - a.closeness);
  if (first) itemLink(first.item, first.name, first.level).click();
};

// The reader chooses a period's last day, and the questions take the day after it.
const choices = byId("filters").elements;
const offered = new Map();

function showFilters() {
  const { groups = [""], since = "", until, within = "" } = filters();
  byId("filters").hidden = Boolean(report) || !(shop.has_group || shop.has_time || shop.levels.length);
  if (byId("filters").hidden) return;
  const values = { groups: groups[0], since, last: until ? daysLater(until, -1) : "", within };
  const usable = { groups: shop.has_group, since: shop.has_time, last: shop.has_time, within: shop.levels.length };
  for (const [name, value] of Object.entries(values)) {
    choices[name].parentElement.hidden = !usable[name];
    // A date that is being typed is left alone.
    if (choices[name] !== document.activeElement) choices[name].value = value;
  }
  choices.clear.hidden = !Object.keys(filters()).length;
}

// A name that two levels have means the finer category, so it is offered once.
async function offerChoices() {
  const groups = shop.has_group ? (await fetched("page_groups")).rows.map(({ group_name }) => group_name) : [];
  const levels = await Promise.all(shop.levels.map((level) => fetched(`page_items?${query({ level })}`)));
  const categories = new Set(levels.flatMap(({ rows }) => rows.map(({ item }) => item)));
  for (const [select, names] of [[choices.groups, groups], [choices.within, [...categories]]]) {
    names.sort(new Intl.Collator("en", { numeric: true }).compare);
    if (offered.get(select) === names.join()) continue;
    offered.set(select, names.join());
    select.replaceChildren(new Option("All", ""), ...names.map((name) => new Option(name, name)));
  }
  showFilters();
}

function choose(parts) {
  history.pushState("seen", "", changedHash(parts));
  dropOpenQuestions();
  showView();
}

byId("filters").onchange = ({ target }) => {
  const value = target.value || null;
  if (target.checkValidity()) choose(target.name === "last" ? { until: value && daysLater(value, 1) } : { [target.name]: value });
};
choices.clear.onclick = () => choose(UNFILTERED);

// A token in the address signs this browser in, and is taken out of the address and the history.
function takeToken() {
  const token = report ? null : address().get("token");
  if (token == null) return false;
  localStorage.setItem(TOKEN, token.replace(/[^!-~]/g, ""));
  remember({ token: null });
  return true;
}

function askForToken(wasRefused) {
  localStorage.removeItem(TOKEN);
  document.body.className = "signed-out";
  warn(wasRefused ? "The server did not accept that token." : "");
  byId("token").focus();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  localStorage.setItem(TOKEN, byId("token").value.trim());
  location.reload();
};
byId("sign-out").onclick = () => {
  localStorage.removeItem(TOKEN);
  location.reload();
};

const LOOK_EVERY_MS = 500;
// Under `incdb watch` a sale waits for less than this, and needs no warning.
const BEHIND_SECONDS = 60;

// Look for a refresh, and bring the panels up to date in place. In a busy shop there always is one, so the page
// rests for as long as it has worked, and asks nothing while it is out of sight.
async function keepUp() {
  const started = performance.now();
  try {
    if (!document.hidden || !state) await catchUp();
  } catch ({ status, message }) {
    if (status === 401 || status === 403) return askForToken(true);
    state = null;
    warn(`${message} This page keeps trying.`);
  }
  setTimeout(keepUp, Math.max(state ? LOOK_EVERY_MS : 2000, performance.now() - started));
}

async function catchUp() {
  const [health] = (await fetched("health")).rows;
  const isNew = health.knowledge_date !== state?.knowledge_date;
  state = { ...health, is_behind: health.lag > BEHIND_SECONDS };
  warn(warning(state));
  if (!isNew) return;
  asked.clear();
  // The reader may move on meanwhile, which drops the open questions. So this is asked on its own, like the choices.
  [shop] = (await fetched("page_shop")).rows;
  const drawn = main.querySelector("section") ? [showHeading(), updatePanels()] : [showView()];
  await Promise.all([...drawn, offerChoices()]);
}

history.scrollRestoration = "manual";
takeToken();
history.replaceState("seen", "");
byId("sign-out").hidden = Boolean(report);
if (report) {
  state = report.state;
  warn(warning(state));
  ask("page_shop").then(({ rows }) => ([shop] = rows)).then(showView);
} else if (localStorage.getItem(TOKEN)) {
  keepUp();
} else {
  askForToken(false);
}
