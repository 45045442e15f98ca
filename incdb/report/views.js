// The views. Each takes the parts of the page's address, and gives its panels.

const row = (...panels) => element("div", { className: "row" }, panels);
const stack = (...panels) => element("div", { className: "stack" }, panels);
const wide = (section) => Object.assign(section, { className: "wide" });

const PERIODS = ["Before", "Now"];
const PLACES = ["Elsewhere", "Here"];

const risingPanel = (more) =>
  sharesPanel("Rising products", `In more of the baskets ${data.compared}.`, data.rising, PERIODS, {
    empty: `No product's share of the baskets rose beyond chance ${data.compared}.`,
    ...more,
  });

function overview() {
  const about =
    "Products that are bought together far more often than by chance, " +
    `${data.has_value ? "ranked by their extra sales" : "the most common and closest pairs first"}. Put them side by side, offer one with the other, or bundle them.`;
  const inMost = ofAllBaskets("The products in the most baskets.");
  const bestSellers = productsPanel("Best-sellers", inMost, products.slice(0, 100), {
    columns: [PRODUCT, BASKETS, SALES],
    pageSize: 5,
  });
  return row(
    wide(pairsPanel("Pairs to act on", about, data.best)),
    stack(
      bestSellers,
      data.has_time && periodsPanel(`Baskets by ${data.every}`, null, data.periods, ALL_BASKETS),
      data.has_time && risingPanel({ pageSize: 5 }),
    ),
  );
}

function rulesView() {
  const leaders = ({ key }) => data.leaders[key].map((number) => data.rules[number]);
  return rulesPanel("Rules", data.rules_scope, data.rules, { leaders, empty: "There is no such rule." });
}

function rulesWith(items, title) {
  const wanted = new Set(items);
  const found = data.rules.filter((rule) => [...rule.antecedent, ...rule.consequent].some((item) => wanted.has(item)));
  const about = "Only the leading rules of the Rules tab are searched.";
  const empty = "There is none among the leading rules of the Rules tab.";
  return rulesPanel(title, about, found, { empty, pageSize: 10 });
}

function searchView({ q }) {
  const found = search(q);
  if (found.length === 1) return productView(found[0]);
  const about = ofAllBaskets("Choose one to see what sells with it.");
  const empty = "No product's name or code holds all these words.";
  return [
    productsPanel("Products found", about, found, { empty, pageSize: 10 }),
    found.length > 0 && rulesWith(found.map(({ item }) => item), "Rules found"),
  ];
}

function productsView({ level, category }) {
  const about = ofAllBaskets("Choose one to see what sells with it.");
  if (category != null) {
    const inside = products.filter((product) => product.categories[data.levels.indexOf(level)] === category);
    return productsPanel(`Products in ${category}`, about, inside);
  }
  const title = "The best-sellers, pair by pair";
  const key =
    "Each cell is a pair's lift. Blue pairs share more baskets than by chance, and orange pairs fewer." +
    " A dash stands for fewer than two baskets.";
  return row(
    productsPanel("Products", about, products),
    data.best_sellers.length > 1
      ? panel(title, ofAllBaskets(key), heatMap(data.best_sellers, data.best_seller_pairs))
      : emptyPanel(title, "There are no two products to compare."),
  );
}

function productView({ code }) {
  const product = products.find((candidate) => candidate.code === code);
  if (!product) return emptyPanel("No such product", "This report has no product with that code.");
  const categories = data.levels.map((level, index) => {
    const name = product.categories[index];
    return [level, name && itemLink({ level, name })];
  });
  const facts = figures({
    code: product.name === code ? null : code,
    baskets: whole(product.count),
    "of all baskets": percent(product.count / data.shop_baskets),
    sales: money(product.value),
    ...Object.fromEntries(categories),
  });
  const heading = panel(label(product.item), data.is_segment && "This counts all the shop's baskets.", facts);
  heading.className = "subject";
  if (!product.lists) return [heading, emptyPanel("Companions", data.beyond_limit)];

  const lists = JSON.parse(product.lists);
  const rowsOf = (list = []) =>
    ranked(list.map(([item, count, lift, confidence, via]) => ({ item, count, lift, confidence, via })));
  const companion = {
    ...PRODUCT,
    show: (_, { item, via }) => [itemLink(item), via && element("small", {}, `by the figures of all ${via}`)],
    fields: { ...PRODUCT.fields, "Figures of the category": ({ via }) => via },
  };
  const companions = listPanel({
    title: "Companions",
    about: ofAllBaskets("What belongs in the same basket, strongest first."),
    rows: rowsOf(lists.companions),
    empty: "No other product is bought with it clearly more often than by chance.",
    columns: [RANK, companion, TOGETHER, CONFIDENCE, LIFT],
  });
  const substitutes = listPanel({
    title: "Substitutes",
    about: ofAllBaskets("What could take its place, likeliest first."),
    rows: rowsOf(lists.substitutes),
    empty: "Its sales do not show what could take its place.",
    columns: [RANK, PRODUCT, { ...BASKETS, hint: "of its own", value: ({ item }) => products[item].count }],
  });
  const nextPurchases = listPanel({
    title: "Next purchases",
    about: ofAllBaskets("What the same customers buy on their next visit."),
    rows: data.no_next_purchases ?? rowsOf(lists.next_purchases),
    empty: "Too few of its buyers came back for the same thing.",
    columns: [RANK, PRODUCT, BASKETS, { ...CONFIDENCE, hint: "buy it next" }, LIFT],
  });
  const sold = new Map(lists.trend);
  const trend = periodsPanel(
    "Trend",
    `Its share of the baskets, ${data.every} by ${data.every}.`,
    data.has_time ? data.periods.map((period, index) => ({ ...period, count: sold.get(index) ?? 0 })) : data.periods,
    BASKETS,
    { title: "Share", value: ({ count, baskets }) => count / baskets, show: percent },
  );
  const rules = rulesWith([product.item], "Its rules");
  return [heading, row(stack(companions, substitutes), stack(trend, nextPurchases)), rules];
}

function categoriesView() {
  if (typeof data.categories === "string") return emptyPanel("Categories that go together", data.categories);
  return data.categories.map(({ level, rules }) => {
    const side = (names) => names.map((name) => ({ level, name }));
    const pairs = rules.map((rule) => ({ ...rule, antecedent: side(rule.antecedent), consequent: side(rule.consequent) }));
    const about = "Categories that share far more baskets than by chance.";
    return pairsPanel(`Categories that go together: ${level}`, about, pairs, { pageSize: 10 });
  });
}

function risingView() {
  if (!data.has_time) return emptyPanel("What is rising", data.periods);
  return [
    row(
      risingPanel(),
      sharesPanel("Falling products", `In fewer of the baskets ${data.compared}.`, data.falling, PERIODS, {
        empty: `No product's share of the baskets fell beyond chance ${data.compared}.`,
      }),
    ),
    liftsPanel("Rising pairs", `Pairs that are tied more closely ${data.compared}.`, data.rising_pairs, PERIODS, {
      empty: `No pair's lift rose beyond chance ${data.compared}.`,
    }),
  ];
}

function groupsView({ group }) {
  if (typeof data.groups === "string") return emptyPanel("How the groups differ", data.groups);
  const chosen = data.groups.find(({ name }) => name === group);
  if (chosen) {
    const about = ofAllBaskets("Products that are in more of its baskets than of the other groups'.");
    const aboutPairs = ofAllBaskets("Pairs that are tied more closely here.");
    return [
      sharesPanel(`Products that stand out in ${group}`, about, chosen.products, PLACES, {
        empty: "No product sells better here than chance explains.",
      }),
      liftsPanel(`Pairs that stand out in ${group}`, aboutPairs, chosen.pairs, PLACES, {
        empty: "No pair's lift is higher here than chance explains.",
      }),
    ];
  }
  return listPanel({
    title: "How the groups differ",
    about: ofAllBaskets("Choose a group to see the products and pairs that set it apart."),
    rows: data.groups,
    empty: "No basket has a group.",
    columns: [
      textColumn("Group", "name", (name) => link({ view: "groups", group: name }, name)),
      itemsColumn("Sells more of", ({ products }) => products.slice(0, 3).map(({ item }) => item), {
        show: (_, { products }) => joined(products.slice(0, 3).map(({ item }) => itemLink(item)), " · "),
      }),
      ALL_BASKETS,
    ],
  });
}

function refreshesView() {
  return listPanel({
    title: "Refreshes",
    about: "The baskets that each recent refresh brought into the model, and the time that it took.",
    rows: data.refreshes,
    empty: "There has been no refresh.",
    columns: [
      textColumn("Exact as of", "knowledge_date"),
      numberColumn("Added", "added", whole),
      numberColumn("Updated", "updated", whole),
      numberColumn("Deleted", "deleted", whole),
      numberColumn("Seconds", "seconds", rounded),
    ],
  });
}
