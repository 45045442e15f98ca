// The views. Each takes the parts of the page's address, and gives its panels.

const row = (...panels) => element("div", { className: "row" }, panels);
const stack = (...panels) => element("div", { className: "stack" }, panels);
const styled = (className, section) => Object.assign(section, { className });

function overview() {
  const about = "Products that are bought together far more often than by chance. Put them side by side, or bundle them.";
  const bestSellers = productList("Best-sellers", null, () => ask("page_items", { top: 100 }), {
    columns: [PRODUCT, BASKETS, NET_SALES],
    pageSize: 5,
  });
  return row(
    styled("wide", bestPairs("Pairs to act on", about, {}, 20)),
    stack(bestSellers, shop.has_time && [shopTrend(), risingProducts({ pageSize: 5 })]),
  );
}

function productsView() {
  async function loadPairs() {
    const { rows: products } = await ask("page_items", { top: 12 });
    return { products, ...(await ask("pairs", { items: products.map(({ item }) => item), within: null })) };
  }
  const key =
    "Each cell is a pair's lift. Blue pairs share more baskets than by chance, and orange pairs fewer." +
    " A dash stands for fewer than two baskets.";
  const drawPairs = ({ products, rows, notes }) =>
    products.length > 1 ? [heatMap(products, rows), note(notes)] : empty("There are no two products to compare.");
  return [
    row(
      productList("Products", "Choose one to see what sells with it.", () => ask("page_items")),
      panel("The best-sellers, pair by pair", key, loadPairs, drawPairs),
    ),
    rangeReview({}),
  ];
}

function rulesView({ of }) {
  const choice = (label, value) => Object.assign(link({ view: "rules", of: value }, label), { ariaCurrent: (of === "all") === (value === "all") || null });
  return [keyed("kinds", element("div", { className: "tabs" }, choice("Pairs", null), choice("All rules", "all"))), leadingRules(of !== "all")];
}

function searchView({ q = "" }) {
  const found = (rows, what) => ({ rows, notes: rows.length ? [] : [`No ${what} holds all these words.`] });
  return [
    productList("Products found", null, async () => found(await search(q), "product's name or code")),
    shop.levels.length > 0 &&
      listPanel({
        title: "Categories found",
        load: async () => found(await searchCategories(q), "category's name"),
        columns: [itemsColumn("item", "Category"), column("level"), BASKETS, NET_SALES],
      }),
  ];
}

// The first panel of a product's or category's view. Null if there is no such thing.
async function itemHeading(of, ...more) {
  const load = () => ask("page_items", of);
  // A choice of too few baskets is refused, and the view then says so.
  const { rows } = await ask("page_items", { ...of, ...UNFILTERED });
  if (!rows.length) return null;
  const draw = ({ rows: [own = {}] }) => [
    figures(
      of.level ? ["Level", of.level] : ["Code", own.name === own.item ? null : own.item],
      ["Baskets", whole(own.count)],
      ["Share of all baskets", percent(own.support)],
      ["Net sales", money(own.net_value), `${IN_MONEY}, after returns`],
      ...shop.levels.map((level, index) => [level, format((name) => itemLink(name, name, level))(own.categories?.[index])]),
    ),
    more,
  ];
  return styled("subject", panel(rows[0].name ?? of.subject, null, load, draw));
}

async function productView({ code }) {
  if (code == null) return productsView();
  const of = { subject: code, within: null };
  const heading = await itemHeading(of, !report && note(cartLink(code, "Try it in a cart")));
  if (!heading) return searchView({ q: code });
  return [heading, row(stack(companions("Companions", of), nextPurchases(of)), stack(itemTrend(of), delisting(of), dependants(of)))];
}

async function categoryView({ level, name }) {
  if (name == null) return categoriesView({ level });
  const of = { subject: name, level, within: null };
  const narrowed = !report && note(link({ view: "overview", within: name }, "Show its pairs to act on, and what is rising"));
  const heading = shop.levels.includes(level) && (await itemHeading(of, narrowed));
  if (!heading) return searchView({ q: name });
  const products = productList("Its products", null, () => ask("page_items", { within: name, within_level: level }));
  return [heading, row(companions("Partners", of), itemTrend(of)), products, !report && rangeReview({ within: name, level })];
}

function categoriesView({ level }) {
  if (!shop.levels.length) return lacking("Categories", "categories");
  if (!shop.levels.includes(level)) [level] = shop.levels;
  const choice = (name) => Object.assign(link({ view: "categories", level: name }, name), { ariaCurrent: name === level || null });
  const list = listPanel({
    title: "Categories",
    about: "Choose one to see its partners, trend and products.",
    load: () => ask("page_items", { level }),
    columns: [itemsColumn("item", "Category", level), BASKETS, NET_SALES],
    pageSize: 20,
  });
  const pairs = bestPairs("Categories that go together", "They share far more baskets than by chance.", { level }, 20);
  return [keyed("levels", element("div", { className: "tabs" }, shop.levels.map(choice))), row(styled("wide", pairs), list)];
}

function risingView() {
  if (!shop.has_time) return lacking("What is rising", "time");
  const falling = changes("Falling products", "rising", { falling: true, top: 50 });
  return [row(risingProducts(), falling), changes("Rising pairs", "rising_pairs", {})];
}

const TOO_SMALL = "It is too small to judge: it has few baskets, or a few customers make up most of them.";
const groupSizes = () => ask("page_groups", { groups: null, within: null });

async function groupsView({ group }) {
  if (!shop.has_group) return lacking("How the groups differ", "group");
  if ((await groupSizes()).rows.some(({ group_name }) => group_name === group)) return groupView(group);
  async function load() {
    const [sizes, differences] = await Promise.all([groupSizes(), ask("group_differences", { max_length: 1 })]);
    const chosen = sizes.rows.filter(({ group_name }) => filters().groups?.includes(group_name) ?? true);
    const rows = chosen.map((size) => {
      const first = differences.rows.filter(({ group_name }) => group_name === size.group_name).slice(0, 3);
      return { ...size, items: first.map(({ items }) => items[0]), names: first.map(({ names }) => names[0]) };
    });
    return { rows, notes: sizes.notes };
  }
  const show = (text, size) =>
    text ? itemLinks(itemsIn(size, "items"), null, " · ") : size.too_small ? tag("too small to judge") : "Nothing stands out";
  return listPanel({
    title: "How the groups differ",
    about: "Choose a group to see the products and pairs that set it apart.",
    load,
    columns: [
      column("group_name", { show: (name) => link({ view: "groups", group: name }, name) }),
      { ...itemsColumn("items", "Sells more of"), show },
      ...[BASKETS, CUSTOMERS, unseen("too_small")],
    ],
    pageSize: 25,
  });
}

function groupView(group) {
  const size = async () => {
    const { rows, notes } = await groupSizes();
    return { ...rows.find(({ group_name }) => group_name === group), notes };
  };
  const drawSize = ({ count, support, customers, too_small, notes }) => [
    figures(["Baskets", whole(count)], ["Share of all baskets", percent(support)], ["Customers", whole(customers)]),
    too_small && empty(TOO_SMALL),
    note(notes),
  ];
  function standingOut(title, heading, length) {
    async function load() {
      const { rows, notes } = await ask("group_differences", { groups: [group] });
      const listed = rows.filter(({ items }) => items.length === length);
      return { rows: listed, notes: rows.length && !listed.length ? ["None does, beyond chance."] : notes };
    }
    const shares = [column("support", { heading: "Share here" }), shareBeside("rest_support", "none")];
    return listPanel({ title, load, columns: [itemsColumn("items", heading), ...shares, column("count", { heading: "Baskets here" }), CUSTOMERS] });
  }
  return [
    styled("subject", panel(group, null, size, drawSize)),
    row(standingOut("Products that stand out", "Product", 1), standingOut("Pairs that stand out", "Pair", 2)),
  ];
}

const cartLink = (code, label) => link({ view: "cart", cart: [...new Set([...address().getAll("cart"), code])] }, label);

function cartView() {
  const cart = address().getAll("cart").slice(0, 100);
  const matches = element("ul");
  const box = element("input", { type: "search", autofocus: true, placeholder: "Add a product by name or code", ariaLabel: "Add a product" });
  box.oninput = async () => {
    const found = await search(box.value).catch(() => []);
    const offer = ({ item, name }) => element("li", {}, cartLink(item, ["Add ", element("bdi", {}, name)]));
    matches.replaceChildren(...found.slice(0, box.value ? 5 : 0).map(offer));
  };
  box.onkeydown = async ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    await box.oninput();
    matches.querySelector("a")?.click();
  };
  async function load() {
    const of = (subject) => ask("page_items", { subject, ...UNFILTERED });
    const rows = (await Promise.all(cart.map(of))).flatMap((answer) => answer.rows);
    return { rows, notes: rows.length ? [] : ["It is empty."] };
  }
  const action = (heading, show) => column("action", { heading, kind: "text", value: ({ item }) => item, show, fields: [] });
  const remove = (item) => link({ view: "cart", cart: cart.filter((code) => code !== item) }, "Remove");
  const suggestions = listPanel({
    title: "What to offer with it",
    about: "Best first. The figures are those of the cart's product that speaks most for it.",
    load: () => ask("recommend", { cart }),
    columns: [PRODUCT, itemsColumn("antecedent", "Because of"), TOGETHER, CONFIDENCE, LIFT, action("Cart", (item) => cartLink(item, "Add"))],
  });
  return row(
    stack(fixedPanel("Try a cart", "See what could be offered at the checkout.", box, matches), listPanel({ title: "The cart", load, columns: [PRODUCT, action("Cart", remove)] })),
    cart.length > 0 && styled("wide", suggestions),
  );
}

const refreshesView = () =>
  listPanel({
    title: "Updates",
    about: "The baskets that each recent update brought in, and the time that it took.",
    load: () => ask("refreshes", { top: 100, ...UNFILTERED }),
    columns: ["knowledge_date", "added", "updated", "deleted", "duration"].map((name) => column(name)),
    pageSize: 25,
  });
