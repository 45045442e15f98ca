// Elements, numbers and addresses. Users' text only ever becomes text nodes, so it is never read as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// A child may be a node, a text or a list of them. One that is false or null is left out.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

const button = (label, onclick) => element("button", { onclick }, label);
const note = (...children) => element("p", { className: "note" }, children);
// The report's own texts put a command between backticks.
const withCommands = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
const joined = (nodes, separator) => nodes.flatMap((node, index) => (index ? [separator, node] : [node]));

// Figures by their labels. One that is null is left out.
function figures(byLabel) {
  const figure = ([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, value));
  return element("dl", {}, Object.entries(byLabel).filter(([, value]) => value != null).map(figure));
}

// A format gives null for a figure that is unknown.
const format = (show) => (number) => (number == null ? null : show(number));
const digits = (options) => format(new Intl.NumberFormat("en", options).format);
const whole = digits({ maximumFractionDigits: 0 });
const cents = digits({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const rounded = digits({ maximumSignificantDigits: 2 });
const money = format((amount) => (Math.abs(amount) < 1000 ? cents(amount) : whole(amount)));
const percent = format((share) => `${share < 0.1 ? rounded(100 * share) : (100 * share).toFixed(1)}%`);
const times = format((lift) => `${lift < 1 ? rounded(lift) : lift < 100 ? lift.toFixed(1) : whole(lift)}×`);
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

// What the page shows is all in its address, so Back, a reload and a bookmark bring it back.
const address = () => new URLSearchParams(location.hash.slice(1));
const link = (parts, ...children) => element("a", { href: `#${new URLSearchParams(parts)}` }, children);

function remember(parts) {
  const changed = new URLSearchParams({ ...Object.fromEntries(address()), ...parts });
  history.replaceState(history.state, "", `#${changed}`);
}
