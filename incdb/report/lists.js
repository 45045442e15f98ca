// A panel, and the list that most panels hold: it is sorted, paged, downloaded and printed.
//
// A column has a `title` and the `value` of a row. It may have a `hint` under its title, a `show` that turns the
// value and the row into a cell, and the `fields` that it gives a download. It is a number unless it is `text`,
// and is in a download alone if it is `unseen`. A column that is false is left out.

const numberColumn = (title, key, show, more) => ({ title, key, value: (row) => row[key], show, ...more });
const textColumn = (title, key, show) => ({ title, value: (row) => row[key], show, text: true });

function itemsColumn(title, itemsOf, more) {
  const all = (row, key) => itemsOf(row).map((item) => thing(item)[key] ?? thing(item).name).join(" + ");
  return {
    title,
    text: true,
    value: (row) => labels(itemsOf(row)),
    show: (_, row) => itemLinks(itemsOf(row)),
    fields: { [title]: (row) => all(row, "name"), [`${title} (code)`]: (row) => all(row, "code") },
    ...more,
  };
}

function panel(title, about, ...children) {
  return element("section", { ariaLabel: title }, element("h2", {}, title), about && note(about), children);
}

// What the view is about: the title of its first panel.
const subject = () => document.querySelector("h2").textContent;

const emptyPanel = (title, reason) => panel(title, null, element("p", { className: "empty" }, withCommands(reason)));

// `rows` is a text where the report could not have them, and `empty` says why there are none otherwise.
// `details` gives what a click on a row opens. A `chart` is drawn in place of the list, which is folded away.
// `leaders` gives the rows to show for a column of numbers, in a list that is too long to hold and sort.
function listPanel({ title, about, rows, empty, columns, details, chart, leaders, sortedBy, pageSize = 25 }) {
  if (typeof rows === "string") return emptyPanel(title, rows);
  if (!rows.length) return emptyPanel(title, empty);
  columns = columns.filter(Boolean);
  const seen = columns.filter((column) => !column.unseen);
  const recalled = (key) => address().get(`${title}.${key}`);
  let sortColumn = seen.find((column) => column.title === (recalled("sort") ?? sortedBy));
  let rising = recalled("rising") === "true";
  let page = Number(recalled("page"));
  let ordered;

  const body = element("tbody");
  const position = element("span", { role: "status" });
  const previous = button("Previous", () => turnTo(page - 1));
  const next = button("Next", () => turnTo(page + 1));
  const headings = seen.map((column) => {
    const words = [column.title, column.hint && element("small", {}, column.hint)];
    const sorts = rows.length > 1 && !(leaders && column.text);
    return element("th", { className: kindOf(column) }, sorts ? button(words, () => sortBy(column)) : words);
  });
  const header = element("thead", {}, element("tr", {}, headings, details && element("td")));
  const table = element("table", { className: "list" }, header, body);

  function sortBy(column) {
    rising = column === sortColumn ? !rising && !leaders : Boolean(column.text || column.rank);
    sortColumn = column;
    sort();
    turnTo(0);
  }

  function sort() {
    ordered = leaders?.(sortColumn) ?? (sortColumn ? sorted(rows, sortColumn, rising) : rows);
    headings.forEach((heading, index) => {
      heading.ariaSort = seen[index] !== sortColumn ? null : rising ? "ascending" : "descending";
    });
  }

  function turnTo(wanted) {
    page = wanted;
    showPage();
    remember({ [`${title}.sort`]: sortColumn?.title, [`${title}.rising`]: rising, [`${title}.page`]: page });
    if (table.getBoundingClientRect().top < 0) table.scrollIntoView();
  }

  function showPage() {
    const last = Math.ceil(ordered.length / pageSize) - 1;
    page = Math.max(0, Math.min(last, page || 0));
    show(page * pageSize, Math.min(ordered.length, (page + 1) * pageSize));
    // A button that is `disabled` would drop the keyboard's focus.
    [previous.ariaDisabled, next.ariaDisabled] = [page === 0, page === last];
    previous.hidden = next.hidden = position.hidden = last === 0;
  }

  function show(start, end) {
    body.replaceChildren();
    for (const row of ordered.slice(start, end)) body.append(tableRow(row, seen, details));
    position.textContent = `${whole(start + 1)} to ${whole(end)} of ${whole(ordered.length)}`;
  }

  const tools = element(
    "div",
    { className: "tools" },
    [previous, next, position],
    button("Download CSV", () => download(title, columns, ordered)),
    button("Print", () => printAlone(section)),
  );
  const foldedAway = () => element("details", {}, element("summary", {}, "The figures"), table, tools);
  const section = panel(title, about, chart ? [chart(), foldedAway()] : [table, tools]);
  section.addEventListener("beforeprint", () => show(0, ordered.length));
  section.addEventListener("afterprint", showPage);
  sort();
  showPage();
  return section;
}

const kindOf = (column) => (column.text ? "text" : column.rank ? "rank" : "number");

function sorted(rows, column, rising) {
  const compare = column.text ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const keyed = rows.map((row) => ({ row, key: column.value(row) ?? (column.text ? "" : 0) }));
  return keyed.sort((a, b) => (rising ? compare(a.key, b.key) : compare(b.key, a.key))).map(({ row }) => row);
}

function tableRow(row, columns, details) {
  const cells = columns.map((column) => {
    const value = column.value(row);
    const shown = column.show ? column.show(value, row) : value;
    const cell = element("td", { className: kindOf(column) }, shown ?? "–");
    cell.dataset.title = column.title;
    return cell;
  });
  if (!details) return element("tr", {}, cells);

  const opener = element("button", { ariaLabel: "Details", ariaExpanded: false });
  const line = element("tr", { className: "opens" }, cells, element("td", { className: "opener" }, opener));
  line.onclick = (event) => {
    if (event.target.closest("a")) return;
    opener.ariaExpanded = opener.ariaExpanded !== "true";
    if (opener.ariaExpanded === "false") return line.nextSibling.remove();
    line.after(element("tr", { className: "details" }, element("td", { colSpan: cells.length + 1 }, details(row))));
  };
  return line;
}

// A spreadsheet runs a text that starts like a formula, unless an apostrophe comes first.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

function download(title, columns, rows) {
  const fields = columns.flatMap((column) => Object.entries(column.fields ?? { [column.title]: column.value }));
  const lines = [fields.map(([name]) => name), ...rows.map((row) => fields.map(([, value]) => value(row)))];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  // The byte order mark tells Excel that the file is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: `${[...new Set([subject(), title])].join(" - ")}.csv` }).click();
}

function printAlone(section) {
  section.classList.add("alone");
  print();
}

// On paper each list is whole. The browser tells only the window that it prints, so the news is passed on.
window.onbeforeprint = ({ type }) => {
  const alone = document.querySelector(".alone");
  for (const section of alone ? [alone] : document.querySelectorAll("section")) section.dispatchEvent(new Event(type));
};
window.onafterprint = ({ type }) => {
  for (const section of document.querySelectorAll("section")) {
    section.classList.remove("alone");
    section.dispatchEvent(new Event(type));
  }
};
