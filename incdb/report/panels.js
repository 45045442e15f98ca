// A panel, which draws one answer, and the list that most panels hold: it is sorted, paged, downloaded and printed.

// `load` gives the answer, and `draw` its elements. `update` loads it again, as after a refresh. A panel is drawn
// from its answer and the address alone, so drawing it again loses nothing.
function panel(title, about, load, draw) {
  const body = element("div", {}, note("Loading…"));
  const heading = element("h2", {}, title);
  const section = keyed(title, element("section", { ariaLabel: title, ariaBusy: true }, heading, about && note(about), body));
  let [answer, latest] = [null, null];

  section.redraw = () => {
    if (!answer) return;
    const place = section.contains(document.activeElement) && placeOf(document.activeElement);
    body.replaceChildren(...nodes(answer.error ? empty(plainly(answer.error)) : draw(answer)));
    if (place) returnTo(place);
  };
  section.update = async () => {
    section.ariaBusy = true;
    const mine = (latest = load().catch(({ message }) => ({ error: message })));
    const loaded = await mine;
    if (mine !== latest) return;
    const isNew = JSON.stringify(loaded) !== JSON.stringify(answer);
    answer = loaded;
    if (isNew) section.redraw();
    section.ariaBusy = false;
  };
  return section;
}

const empty = (...children) => element("p", { className: "empty" }, children);
const fixedPanel = (title, about, ...children) => panel(title, about, async () => ({}), () => children);

// A column has a `name` in the rows, a `heading` and a `kind`, which `columns.py` declares. It may have a `hint` under
// its heading, its own way to `show` a value and its row, and the `fields` that it gives a download. One that is
// `unseen` is in a download alone.
function column(name, more) {
  const [heading, kind] = data.columns[name] ?? [];
  const described = { name, heading, kind, value: (row) => row[name], ...more };
  return { show: FORMATS[described.kind] ?? ((value) => value), ...described };
}

const TOO_FEW_TO_SORT = 5;
const isText = ({ kind }) => !(kind in FORMATS) || kind === "date" || kind === "moment";

// `columns` may hold false for none, and one with no value in any row is left out. `details` gives what a click on a
// row opens. `above` draws what comes before the list, which may be `folded` away. With `orders`, the list is too long
// to hold, and `load` gives its leaders by one of those columns.
function listPanel({ title, about, load, columns, details, above, folded, orders, pageSize = 10 }) {
  const recalled = (key) => address().get(`${title}.${key}`);
  const order = () => (!orders || orders.includes(recalled("sort")) ? recalled("sort") : orders[0]);
  const section = panel(title, about, () => load(order()), draw);

  function change(parts) {
    remember(Object.fromEntries(Object.entries(parts).map(([key, value]) => [`${title}.${key}`, value])));
    if (orders && "sort" in parts) section.update();
    else section.redraw();
    if ("page" in parts && section.getBoundingClientRect().top < 0) section.scrollIntoView();
  }

  function draw(answer) {
    const top = above?.(answer, recalled, change);
    const notes = answer.notes.join(" ");
    if (!answer.rows.length) return [top, empty(notes || "There is nothing to list.")];
    const used = columns.filter((each) => each && answer.rows.some((row) => each.value(row) != null));
    const seen = used.filter((each) => !each.unseen);
    const sortColumn = seen.find(({ name }) => name === order());
    const isRising = !orders && recalled("rising") === "true";
    const rows = sortColumn && !orders ? sorted(answer.rows, sortColumn, isRising) : answer.rows;
    const last = Math.ceil(rows.length / pageSize) - 1;
    const page = Math.max(0, Math.min(last, parseInt(recalled("page")) || 0));
    const [start, end] = section.isPrinted ? [0, rows.length] : [page * pageSize, Math.min(rows.length, (page + 1) * pageSize)];

    function heading(each) {
      const words = [each.heading, " ", each.hint && element("small", {}, each.hint)];
      const sortBy = () => change({ sort: each.name, rising: each === sortColumn ? !isRising : isText(each), page: null });
      const sorts = rows.length > TOO_FEW_TO_SORT && !section.isPrinted && (orders?.includes(each.name) ?? true);
      const ariaSort = each !== sortColumn ? null : isRising ? "ascending" : "descending";
      return element("th", { className: isText(each) ? "text" : "number", ariaSort }, sorts ? button(words, sortBy) : words);
    }
    const header = keyed(`${title} headings`, element("tr", {}, seen.map(heading), details && element("td", { className: "opener" })));
    const body = element("tbody");
    for (const row of rows.slice(start, end)) body.append(...nodes(lines(row, seen, answer)));
    const table = element("table", { className: "list" }, element("thead", {}, header), body);

    // A button that is `disabled` would drop the keyboard's focus.
    const turn = (label, to) => button(label, () => to >= 0 && to <= last && change({ page: to }), { ariaDisabled: to < 0 || to > last });
    const position = element("span", { role: "status" }, `${whole(start + 1)} to ${whole(end)} of ${whole(rows.length)}`);
    const isFolded = folded && !recalled("figures");
    const tools = element(
      "div",
      { className: "tools" },
      folded && button(isFolded ? "Show the figures" : "Hide the figures", () => change({ figures: isFolded || null })),
      last > 0 && !isFolded && [turn("Previous", page - 1), turn("Next", page + 1), position],
      button("Download", () => download(title, used, rows, [about, notes]), { className: "apart" }),
      button("Print", () => printAlone(section)),
    );
    return [top, !isFolded && table, keyed(`${title} tools`, tools), notes && note(notes)];
  }

  // A row, and its details if they are open. It is known by its texts, which a refresh does not change.
  function lines(row, seen, answer) {
    const key = seen.filter(isText).map(({ value }) => value(row)).join(" ");
    const cells = seen.map((each) => {
      const cell = element("td", { className: isText(each) ? "text" : "number" }, each.show(each.value(row), row, answer) ?? "–");
      Object.assign(cell.dataset, { heading: each.heading, hint: each.hint ?? "" });
      return cell;
    });
    const line = keyed(`${title} ${key}`, element("tr", { className: row.weak || row.few_customers ? "weak" : "" }, cells));
    if (!details) return line;
    const isOpen = recalled("open") === key;
    line.classList.add("opens");
    line.append(element("td", { className: "opener" }, button("", null, { ariaLabel: "Details", ariaExpanded: isOpen })));
    line.onclick = ({ target }) => target.closest("a") || change({ open: isOpen ? null : key });
    const opened = () => element("tr", { className: "details" }, element("td", { colSpan: seen.length + 1 }, details(row)));
    return [line, isOpen && keyed(`${title} ${key} details`, opened())];
  }
  return section;
}

function sorted(rows, by, isRising) {
  const compare = isText(by) ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const values = rows.map((row) => ({ row, key: by.value(row) ?? (isText(by) ? "" : 0) }));
  return values.sort((a, b) => (isRising ? compare(a.key, b.key) : compare(b.key, a.key))).map(({ row }) => row);
}

// The product, category or group that the view is about, if it is about one.
const subject = () => document.querySelector(".subject h2")?.textContent;

function download(title, columns, rows, notes) {
  const name = nodes(subject(), title).join(" - ");
  const fields = columns.flatMap((each) => each.fields ?? each).filter(({ value }) => rows.some((row) => value(row) != null));
  const file = workbook(fields, rows, [name, byId("scope").textContent, ...notes.filter(Boolean)]);
  element("a", { href: URL.createObjectURL(file), download: `${name.slice(-120)}.xlsx` }).click();
}

function printAlone(section) {
  section.classList.add("alone");
  print();
}

// On paper each list is whole.
window.onbeforeprint = () => {
  for (const section of document.querySelectorAll(document.querySelector(".alone") ? ".alone" : "main section")) {
    section.isPrinted = true;
    section.redraw();
  }
};
window.onafterprint = () => {
  for (const section of document.querySelectorAll("main section")) {
    section.classList.remove("alone");
    section.isPrinted = false;
    section.redraw();
  }
};
