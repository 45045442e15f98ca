// The charts. They are ordinary elements, so they wrap, scroll and print like the text around them.

// A figure above a bar that shows its part of the greatest.
function bar(text, part) {
  const filled = element("i", { style: `width: ${100 * Math.max(0, part)}%` });
  return [element("b", {}, text), element("span", { className: "bar" }, filled)];
}

// One column for each period, oldest first.
function periodChart(heights, show) {
  const highest = Math.max(...heights);
  const column = (height, index) => {
    const title = `${data.periods[index].period}: ${show(height)}`;
    return element("i", { title, style: `height: ${(100 * height) / (highest || 1)}%` });
  };
  const ends = [data.periods[0], data.periods.at(-1)].map(({ period }) => element("span", {}, period));
  const ariaLabel = `A chart of the list below. Its highest figure is ${show(highest)}.`;
  return element(
    "figure",
    { role: "img", ariaLabel },
    element("span", {}, show(highest)),
    element("div", { className: "columns" }, heights.map(column)),
    element("div", { className: "ends" }, ends),
  );
}

// The lift of each pair of the items. A column is headed by the number of its item's row.
function heatMap(items, pairs) {
  function cell(one, other) {
    if (one === other) return element("td");
    const sides = (pair) => [...pair.antecedent, ...pair.consequent];
    const pair = pairs.find((found) => sides(found).includes(one) && sides(found).includes(other));
    if (!pair) return element("td", {}, "–");
    const strength = Math.min(1, Math.abs(Math.log2(pair.lift)) / 4);
    const style = `background: rgb(${pair.lift < 1 ? "232 131 42" : "63 134 196"} / ${0.75 * strength})`;
    const title = `${labels([one, other])}: ${counted(pair.count, "basket")}`;
    return element("td", { style, title }, pair.lift < 9.95 ? pair.lift.toFixed(1) : whole(pair.lift));
  }
  const row = (item, index) =>
    element("tr", {}, element("th", {}, `${index + 1}. `, itemLink(item)), items.map((other) => cell(item, other)));
  const numbers = items.map((item, index) => element("td", { title: label(item) }, index + 1));
  const header = element("thead", {}, element("tr", {}, element("th"), numbers));
  return element("table", { className: "heat" }, header, element("tbody", {}, items.map(row)));
}
