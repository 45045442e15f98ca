// The lists that the views are made of. Each asks a question, and says how its columns are shown.

const BASKETS = column("count");
const TOGETHER = column("count", { hint: "together" });
const CUSTOMERS = column("customers");
const SHARE = column("support");
const NET_SALES = column("net_value", { hint: "after returns" });
const CONFIDENCE = column("confidence", { hint: "also buy it" });
const LIFT = column("lift", { hint: "over chance" });
const ADJUSTED_LIFT = column("adjusted_lift", { hint: "over chance" });
const unseen = (name) => column(name, { unseen: true });

// Without --value, what a question would give in money is in baskets.
const worth = (name) => column(name, shop.has_value ? { hint: IN_MONEY } : { kind: "count", hint: "in baskets" });

// The products in a row's column, as { code, name }. Categories have no names of their own.
function itemsIn(row, name) {
  const names = [row[data.name_columns[name]]].flat();
  return [row[name] ?? []].flat().map((code, index) => ({ code, name: names[index] ?? code }));
}

// A product's code follows its name, since products can share one, unless it only repeats the name.
function itemLinks(items, level, separator = " + ") {
  const named = ({ code, name }) => [itemLink(code, name, level), String(wordsOf(name)) !== String(wordsOf(code)) && ["\u00a0", element("code", {}, code)]];
  return joined(items.map(named), separator);
}

function marks(row) {
  return [
    row.weak && tag("weak"),
    row.few_customers && tag("few customers"),
    row.is_companion && tag("also a companion"),
    row.via != null && element("small", {}, `by the figures of all ${row.via}`),
  ];
}

function itemsColumn(name, heading, level) {
  const text = (key) => (row) => itemsIn(row, name).map((item) => item[key]).join(" + ") || null;
  const [names, codes] = [text("name"), text("code")];
  return column(name, {
    heading,
    value: (row) => names(row) && `${names(row)} ${codes(row)}`,
    show: (text, row) => text && [itemLinks(itemsIn(row, name), level ?? row.level), marks(row)],
    fields: nodes(
      { heading, kind: "text", value: names },
      !level && { heading: `${heading} (code)`, kind: "text", value: (row) => (row.level ? null : codes(row)) },
    ),
  });
}

const PRODUCT = itemsColumn("item", "Product");

function ruleColumn(level) {
  const sides = [itemsColumn("antecedent", "Who buys", level), itemsColumn("consequent", "Also buys", level)];
  const links = (rule, side) => itemLinks(itemsIn(rule, side), level);
  return column("antecedent", {
    heading: "Who buys → also buys",
    value: (rule) => sides.map(({ value }) => value(rule)).join(" → "),
    show: (_, rule) => [links(rule, "antecedent"), " ", element("span", { className: "then" }, "→\u00a0", links(rule, "consequent"), marks(rule))],
    fields: sides.flatMap(({ fields }) => fields),
  });
}

const ruleDetails = (level) => (rule) => {
  const [first, second] = ["antecedent", "consequent"].map((side) => () => itemLinks(itemsIn(rule, side), level));
  const sentence = (one, other, count) =>
    element("p", {}, `Of the ${whole(count)} baskets with `, one(), `, ${percent(rule.count / count)} also hold `, other(), ".");
  return [
    sentence(first, second, rule.antecedent_count),
    sentence(second, first, rule.consequent_count),
    figures(
      ["Share of all baskets", percent(rule.support)],
      ["Lift", times(rule.lift), "whatever the baskets' sizes"],
      ["Value in these baskets", money(rule.value), `${IN_MONEY}, before returns`],
    ),
  ];
};

function bestPairs(title, about, given, pageSize) {
  const excess = { ...worth("excess"), heading: shop.has_value ? "Excess value" : "Excess" };
  const show = (value, _, { rows }) => bar(excess.show(value), value / rows[0].excess);
  return listPanel({
    title,
    about,
    load: () => ask("best_rules", given),
    columns: [ruleColumn(given.level), { ...excess, show }, TOGETHER, CUSTOMERS, CONFIDENCE, ADJUSTED_LIFT, unseen("value")],
    details: ruleDetails(given.level),
    pageSize,
  });
}

function leadingRules(pairs) {
  const top = report?.top ?? 1000;
  const worths = shop.has_value
    ? [column("extra_value", { hint: "beyond chance" }), column("value", { heading: "Value", hint: "in these baskets" })]
    : [column("extra_count", { hint: "beyond chance" })];
  const about = [
    `Choose a heading to see the first ${whole(top)} by that figure.`,
    pairs && "A pair is listed once, in its more confident direction.",
    shop.has_value && `A rule's value is what its products earned in the baskets that hold them all, ${IN_MONEY}.`,
    shop.has_customer && 'One marked "few customers" is the habit of a handful, and no finding.',
  ];
  return listPanel({
    title: pairs ? "Pairs" : "All rules",
    about: nodes(about).join(" "),
    load: (measure) => ask("page_rules", { measure, pairs, top }),
    orders: [...worths.map(({ name }) => name), "count", "confidence", "lift"],
    columns: [ruleColumn(), ...worths, TOGETHER, CUSTOMERS, CONFIDENCE, LIFT, shop.has_customer && unseen("few_customers")],
    details: ruleDetails(),
    pageSize: 25,
  });
}

function productList(title, about, load, more) {
  const category = (level, index) =>
    column(`level${index}`, {
      heading: level,
      kind: "text",
      value: (row) => row.categories?.[index],
      show: format((name) => itemLink(name, name, level)),
    });
  return listPanel({ title, about, load, columns: [PRODUCT, BASKETS, NET_SALES, ...shop.levels.map(category)], ...more });
}

const rangeReview = (given) =>
  listPanel({
    title: "What could be delisted",
    about: "The products that would put the least at risk.",
    load: () => ask("range_review", given),
    columns: [
      ...[PRODUCT, worth("at_risk"), NET_SALES, BASKETS, CUSTOMERS, worth("basket_value"), unseen("alone")],
      itemsColumn("substitute", "First substitute"),
    ],
  });

// A pair's count is withheld where it would tell one basket from none.
const shareBeside = (name, none) => column(name, { show: (share) => (share === 0 ? tag(none) : (percent(share) ?? "one basket or none")) });

const changes = (title, question, given, more) =>
  listPanel({
    title,
    about: question === "rising" && !given.falling ? 'One that is "new" was not sold in the days before.' : null,
    load: () => ask(question, given),
    columns: [
      question === "rising" ? PRODUCT : itemsColumn("items", "Pair"),
      ...[shareBeside("support_before", "new"), column("support_after")],
      column(given.falling ? "count_before" : "count_after"),
      CUSTOMERS,
    ],
    ...more,
  });

const risingProducts = (more) => changes("Rising products", "rising", { falling: false, top: 50 }, more);

// The chart draws the last of the `columns`.
const periodList = (title, about, load, columns, inWords) =>
  listPanel({
    title,
    about,
    load,
    columns: [column("period"), column("days"), ...columns],
    above: ({ rows, newSince }, recalled, change) => [
      newSince && element("p", {}, tag("new"), ` First sold ${shop.every === "day" ? "on" : "in"} ${periodName(newSince)}.`),
      rows.length > 0 && periodChart(rows, columns.at(-1), inWords, recalled("period"), (period) => change({ period })),
    ],
    folded: true,
    pageSize: 100,
  });

// By the day, so that a part of a period does not look like a fall.
function shopTrend() {
  const daily = column("daily", { heading: "Baskets a day", kind: "number", value: (row) => row.baskets / row.days });
  const inWords = (row) => `${counted(row.baskets, "basket")}, or ${whole(daily.value(row))} a day`;
  const about = shop.every === "day" ? null : `The average of each ${shop.every}.`;
  return periodList("Baskets a day", about, () => ask("page_periods"), [column("baskets"), daily], inWords);
}

// `of` is the subject of a view, with its level.
function itemTrend(of) {
  if (!shop.has_time) return lacking("Trend", "time");
  async function load() {
    const [periods, trend] = await Promise.all([ask("page_periods", { within: null }), ask("page_trend", of)]);
    const [{ counts, new_since } = {}] = trend.rows;
    const rows = counts ? periods.rows.map((row, index) => ({ ...row, count: counts[index] })) : [];
    return { rows, notes: trend.notes, newSince: new_since };
  }
  const share = column("support", { value: (row) => row.count / row.baskets });
  const inWords = (row) => `in ${counted(row.count, "basket")}, or ${percent(share.value(row))} of all`;
  return periodList("Trend", `Its share of the baskets, ${shop.every} by ${shop.every}.`, load, [BASKETS, share], inWords);
}

const WEAK = "A weak row could be chance, or the habit of a few customers.";
const explained = ({ rows, notes }) => ({ rows, notes: rows.some(({ weak }) => weak) ? [WEAK, ...notes] : notes });

const companions = (title, of) =>
  listPanel({
    title,
    about: "What belongs in the same basket, strongest first.",
    load: () => ask("page_companions", of).then(explained),
    columns: [
      itemsColumn("companion", of.level ? "Category" : "Product", of.level),
      ...[TOGETHER, CUSTOMERS, CONFIDENCE, ADJUSTED_LIFT, unseen("weak"), unseen("via")],
    ],
  });

function dependants(of) {
  const dependence = column("dependence", { hint: "of its baskets" });
  async function load() {
    const { rows } = await ask("page_companions", of);
    const real = sorted(rows.filter(({ weak }) => !weak), dependence, false);
    return { rows: real, notes: real.length ? [] : ["No product's sales clearly depend on it."] };
  }
  return listPanel({
    title: "What depends on it",
    about: "Its companions, by the share of their own baskets that hold this product.",
    load,
    columns: [itemsColumn("companion", "Product"), dependence, TOGETHER, CUSTOMERS],
    pageSize: 5,
  });
}

function delisting(of) {
  async function load() {
    const [{ rows, notes }, partners] = await Promise.all([ask("page_delisting", of), ask("page_companions", of)]);
    const isCompanion = ({ substitute }) => partners.rows.some(({ companion, weak }) => companion === substitute && !weak);
    const listed = rows.filter(({ substitute }) => substitute != null).map((row) => ({ ...row, is_companion: isCompanion(row) }));
    const why = [
      `These could replace it: they share more of its ${shop.has_customer ? "customers" : "companions"} than chance would have it.`,
      shop.levels.length > 0 && "Those of its nearest category come first, and its best-sellers fill the list.",
      listed.some(isCompanion) && "One that is also a companion may be part of a set.",
    ];
    return { own: rows[0], rows: listed, notes: nodes(listed.length ? why : "Its sales do not show what could replace it.", notes) };
  }
  const atRisk = worth("at_risk");
  const what = shop.has_value ? "sales" : "baskets";
  return listPanel({
    title: "If it were delisted",
    about: shop.has_customer
      ? `At risk are its ${what} to unknown customers, and to those who have never bought one of these substitutes.`
      : `The sales name no customers, so nobody is known to buy a substitute, and all its ${what} are at risk.`,
    load,
    above: ({ own = {} }) => figures(["At risk", atRisk.show(own.at_risk), atRisk.hint], ["Its customers", whole(own.customers)]),
    columns: [itemsColumn("substitute", "Substitute"), column("shared_level"), column("shared_customers")],
  });
}

function nextPurchases(of) {
  if (!shop.has_customer || !shop.has_time) return lacking("Next purchases", shop.has_customer ? "time" : "customer");
  return listPanel({
    title: "Next purchases",
    about: "What the same customers buy on their next visit.",
    load: () => ask("page_next", of).then(explained),
    columns: [itemsColumn("next_item", "Product"), BASKETS, CUSTOMERS, { ...CONFIDENCE, hint: "buy it next" }, LIFT, unseen("weak")],
  });
}

const NEEDS = {
  time: ["when each basket was sold", "--time COL"],
  customer: ["who bought each basket", "--customer COL"],
  group: ["each basket's branch, country or channel", "--group COL"],
  categories: ["the products' categories", "--categories 'TABLE(ID_COL, COL)'"],
};

function lacking(title, option) {
  const [what, how] = NEEDS[option];
  return fixedPanel(title, null, empty(withCommands(`This needs to know ${what}. Your administrator can add that with \`incdb set ${how}\`.`)));
}
