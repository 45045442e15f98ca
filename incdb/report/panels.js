// The kinds of list that the views are made of.

const RANK = { title: "#", rank: true, value: (row) => row.rank };
const BASKETS = numberColumn("Baskets", "count", whole);
const ALL_BASKETS = numberColumn("Baskets", "baskets", whole);
const TOGETHER = { ...BASKETS, hint: "together" };
const CONFIDENCE = numberColumn("Confidence", "confidence", percent, { hint: "also buy it" });
const LIFT = numberColumn("Lift", "lift", times, { hint: "over chance" });
const EXTRA_BASKETS = numberColumn("Extra baskets", "extra_count", whole, { hint: "beyond chance" });
const SALES = data.has_value && numberColumn("Sales", "value", money);
const EXTRA_SALES = data.has_value && numberColumn("Extra sales", "extra_value", money, { hint: "beyond chance" });
const PRODUCT = itemsColumn("Product", (row) => [row.item]);
const SIDES = [itemsColumn("Who buys", (rule) => rule.antecedent), itemsColumn("also buys", (rule) => rule.consequent)];

const ranked = (rows) => rows.map((row, index) => ({ ...row, rank: index + 1 }));
const unseen = (column) => column && { ...column, unseen: true };

// In a report on some of the baskets, a panel that counts them all says so.
const ofAllBaskets = (about) => (data.is_segment ? `${about} This counts all the shop's baskets.` : about);

function ruleDetails(rule) {
  const sentence = (one, other, count) =>
    element(
      "p",
      {},
      [`Of the ${whole(count)} baskets with `, itemLinks(one), `, ${percent(rule.count / count)} also hold `],
      [itemLinks(other), "."],
    );
  return [
    sentence(rule.antecedent, rule.consequent, rule.antecedent_count),
    sentence(rule.consequent, rule.antecedent, rule.consequent_count),
    figures({
      "baskets together": whole(rule.count),
      "expected by chance": whole(rule.count - rule.extra_count),
      "of all baskets (support)": percent(rule.support),
      lift: times(rule.lift),
      customers: whole(rule.customers),
      "sales together": money(rule.value),
      "extra sales": money(rule.extra_value),
    }),
  ];
}

// A short ranked list of pairs, each put in a sentence.
function pairsPanel(title, about, rules, more) {
  const worth = EXTRA_SALES || EXTRA_BASKETS;
  const most = Math.max(...rules.map(worth.value));
  const inWords = ({ confidence, lift }) =>
    `The second is in ${percent(confidence)} of the first's baskets, and in ${percent(confidence / lift)} of all.`;
  const pair = {
    ...itemsColumn("Who buys → also buys", (rule) => [...rule.antecedent, ...rule.consequent]),
    fields: { ...SIDES[0].fields, ...SIDES[1].fields },
    show: (_, rule) => [
      element("b", {}, itemLinks(rule.antecedent), " → ", itemLinks(rule.consequent)),
      element("small", {}, inWords(rule)),
    ],
  };
  const withBar = { ...worth, show: (value) => bar(worth.show(value), value / most) };
  return listPanel({
    title,
    about,
    rows: ranked(rules),
    empty: data.thresholds
      ? `No pair with ${data.thresholds} stands out from chance.`
      : "No pair stands out from chance. That takes more baskets, or stronger habits.",
    columns: [RANK, pair, withBar, TOGETHER, LIFT, unseen(CONFIDENCE), unseen(SALES)],
    details: ruleDetails,
    ...more,
  });
}

function rulesPanel(title, about, rules, more) {
  return listPanel({
    title,
    about,
    rows: rules,
    columns: [...SIDES, TOGETHER, CONFIDENCE, LIFT, EXTRA_BASKETS, SALES, EXTRA_SALES],
    details: ruleDetails,
    sortedBy: (EXTRA_SALES || EXTRA_BASKETS).title,
    ...more,
  });
}

function productsPanel(title, about, rows, more) {
  const category = (level, index) => ({
    title: level,
    text: true,
    value: (product) => product.categories[index],
    show: (name) => name && itemLink({ level, name }),
  });
  return listPanel({
    title,
    about,
    rows,
    empty: "The model has no products.",
    columns: [PRODUCT, ...data.levels.map(category), BASKETS, SALES],
    ...more,
  });
}

// A product's share of the baskets in one period or group, beside that in another.
function sharesPanel(title, about, rows, [there, here], more) {
  const columns = [
    PRODUCT,
    numberColumn(there, "support_before", percent, { hint: "of baskets" }),
    numberColumn(here, "support_after", percent, { hint: "of baskets" }),
    numberColumn("Baskets", "count_after", whole, { hint: here.toLowerCase() }),
  ];
  return listPanel({ title, about, rows, columns, pageSize: 10, ...more });
}

// A pair's lift in one period or group, beside that in another.
function liftsPanel(title, about, rows, [there, here], more) {
  const columns = [
    ...SIDES,
    numberColumn(`Lift ${there.toLowerCase()}`, "lift_before", times),
    numberColumn(`Lift ${here.toLowerCase()}`, "lift_after", times),
    numberColumn("Baskets", "count_after", whole, { hint: here.toLowerCase() }),
  ];
  return listPanel({ title, about, rows, columns, pageSize: 10, ...more });
}

// `rows` has a row for each of the report's periods. The chart draws the last column.
function periodsPanel(title, about, rows, ...columns) {
  const { value, show } = columns.at(-1);
  return listPanel({
    title,
    about,
    rows,
    empty: "There are too few dated sales to draw.",
    columns: [textColumn(`First day of the ${data.every}`, "period"), ...columns],
    chart: () => periodChart(rows.map(value), show),
    pageSize: 100,
  });
}
