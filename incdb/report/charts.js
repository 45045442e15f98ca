// The charts. They are ordinary elements, so they wrap, scroll and print like the text around them.

// A figure above a bar that shows its part of the greatest.
function bar(text, part) {
  const filled = element("i", { style: `width: ${100 * Math.max(0, part)}%` });
  return [element("b", {}, text), element("span", { className: "bar" }, filled)];
}

const isPart = (row) => row.days < row.full_days;

function periodName(period) {
  if (shop.every === "month") return days({ month: "long", year: "numeric" })(period);
  return shop.every === "week" ? `the week of ${day(period)}` : day(period);
}

// A column for each period, oldest first. The `chosen` one, or else the last, is put `inWords` below.
function periodChart(rows, { value, show }, inWords, chosen, choose) {
  const highest = Math.max(...rows.map(value));
  const current = rows.find(({ period }) => period === chosen) ?? rows.at(-1);
  function sentence(row) {
    const part = isPart(row) ? ` (only ${row.days} of its ${row.full_days} days)` : "";
    return `${periodName(row.period).replace(/^t/, "T")}${part}: ${inWords(row)}.`;
  }
  function pillar(row) {
    const filled = element("i", { className: isPart(row) ? "part" : "", style: `height: ${(100 * value(row)) / (highest || 1)}%` });
    // The keyboard has the figures below, and is spared a stop at each column.
    return button(filled, () => choose(row.period), { title: sentence(row), ariaPressed: row === current, tabIndex: -1 });
  }
  const step = Math.ceil(rows.length / 5);
  const short = days(shop.every === "month" ? { month: "short", year: "numeric" } : { day: "numeric", month: "short" });
  const labelled = rows.filter((_, index) => index % step === 0 && index + step <= rows.length);
  const style = `grid-template-columns: repeat(${rows.length}, minmax(0, 1fr))`;
  return element(
    "figure",
    {},
    element("span", {}, show(highest)),
    element("div", { className: "columns", style }, rows.map(pillar)),
    element("div", { className: "labels", style }, labelled.map(({ period }) => element("span", { style: `grid-column: span ${step}` }, short(period)))),
    element("figcaption", { role: "status" }, sentence(current)),
    rows.some(isPart) && note(`The sales cover only part of a striped ${shop.every}.`),
  );
}

// The lift of each pair of the products. A column is headed by the number of its product's row.
function heatMap(products, pairs) {
  function cell(one, other) {
    if (one === other) return element("td");
    const pair = pairs.find(({ antecedent, consequent }) => antecedent[0] === one.item && consequent[0] === other.item);
    if (!pair?.count) return element("td", {}, "–");
    const strength = Math.min(1, Math.abs(Math.log2(pair.lift)) / 4);
    const style = `background: rgb(${pair.lift < 1 ? "232 131 42" : "63 134 196"} / ${0.75 * strength})`;
    const title = `${one.name} + ${other.name}: ${counted(pair.count, "basket")}`;
    return element("td", { style, title }, pair.lift < 9.95 ? pair.lift.toFixed(1) : whole(pair.lift));
  }
  const row = (one, index) =>
    element("tr", {}, element("th", {}, `${index + 1}. `, itemLink(one.item, one.name)), products.map((other) => cell(one, other)));
  const numbers = products.map(({ name }, index) => element("td", { title: name }, index + 1));
  const header = element("thead", {}, element("tr", {}, element("th"), numbers));
  return element("table", { className: "heat" }, header, element("tbody", {}, products.map(row)));
}
