// The heading, the search box, and the view that the address names.

const VIEWS = {
  overview: { draw: overview, tab: "Overview" },
  products: { draw: productsView, tab: "Products" },
  rules: { draw: rulesView, tab: "Rules" },
  categories: { draw: categoriesView, tab: "Categories" },
  rising: { draw: risingView, tab: "Rising" },
  groups: { draw: groupsView, tab: "Groups" },
  refreshes: { draw: refreshesView },
  product: { draw: productView },
  search: { draw: searchView },
};
const main = document.querySelector("main");

function showHeading() {
  byId("scope").textContent = data.scope;
  if (data.warning) byId("warning").append(...withCommands(data.warning));
  byId("figures").append(
    figures({ baskets: whole(data.baskets), products: whole(data.product_count), sales: money(data.value) }),
  );
  byId("made").append(`Made by incdb from the model ${data.model}. `, link({ view: "refreshes" }, "Its refreshes"));
}

function showView() {
  const parts = { q: "", ...Object.fromEntries(address()) };
  const current = Object.hasOwn(VIEWS, parts.view) ? parts.view : "overview";
  const tabs = Object.entries(VIEWS).filter(([, { tab }]) => tab);
  document.querySelector("nav").replaceChildren(
    ...tabs.map(([view, { tab }]) => Object.assign(link({ view }, tab), { ariaCurrent: view === current ? "page" : null })),
  );
  if (byId("search").value !== parts.q) byId("search").value = parts.q;
  main.replaceChildren(...[VIEWS[current].draw(parts)].flat().filter(Boolean));
  document.title = `${subject()} - ${data.model}`;
}

// The browser puts a view that was seen before back where it was scrolled to. A new one starts at the top.
window.onpopstate = () => {
  showView();
  main.focus({ preventScroll: true });
  if (!history.state) scrollTo(0, 0);
  history.replaceState("seen", "");
};

// A search is one step of the history, however many letters it has.
byId("search").oninput = ({ target }) => {
  const step = address().get("view") === "search" ? "replaceState" : "pushState";
  history[step]("seen", "", link({ view: "search", q: target.value }).hash);
  showView();
};
byId("search").onkeydown = ({ key, target, isComposing }) => {
  const [first] = key === "Enter" && target.value && !isComposing ? search(target.value) : [];
  if (first) itemLink(first.item).click();
};

history.replaceState("seen", "");
showHeading();
showView();
