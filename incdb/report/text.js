// Elements, figures and words. Users' text only ever becomes text nodes, so it is never read as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
// A report's answers. The live page has none.
const report = data.report;

// A child may be a node, a text or a list of them. One that is false or null is left out.
const nodes = (...children) => children.flat(Infinity).filter((child) => child !== false && child != null);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...nodes(children));
  return node;
}

const button = (label, onclick, more) => element("button", { type: "button", onclick, ...more }, label);
const note = (...children) => element("p", { className: "note" }, children);
const tag = (text) => [" ", element("span", { className: "tag" }, text)];
const joined = (parts, separator) => parts.flatMap((part, index) => (index ? [separator, part] : [part]));
// For a text that puts a command between backticks.
const withCommands = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

// Each figure is [label, value, hint]. One whose value is null is left out.
function figures(...all) {
  const figure = ([label, value, hint]) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, value, hint && element("small", {}, hint)));
  return element("dl", {}, all.filter(([, value]) => value != null).map(figure));
}

// A format gives null for a figure that is unknown.
const format = (show) => (value) => (value == null ? null : show(value));
const digits = (options) => format(new Intl.NumberFormat("en", options).format);
const whole = digits({ maximumFractionDigits: 0 });
const money = digits({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const rounded = digits({ minimumSignificantDigits: 2, maximumSignificantDigits: 2 });
const percent = format((share) => `${share > 0 && share < 0.1 ? rounded(100 * share) : (100 * share).toFixed(1)}%`);
const times = format((ratio) => `${ratio < 1 ? rounded(ratio) : ratio < 100 ? ratio.toFixed(1) : whole(ratio)}×`);
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const IN_MONEY = "in your currency";

// A day is the same wherever it is read, and a moment is shown in the reader's time zone.
const calendar = (options) => format((text) => new Date(text).toLocaleString("en-GB", options));
const days = (options) => calendar({ ...options, timeZone: "UTC" });
const day = days({ dateStyle: "long" });
const moment = calendar({ dateStyle: "long", timeStyle: "long" });
const daysLater = (date, count) => new Date(Date.parse(date) + count * 86400000).toISOString().slice(0, 10);

// By the kinds of `columns.py`.
const FORMATS = { count: whole, money, share: percent, ratio: times, number: whole, seconds: rounded, date: day, moment };

// The questions' notes and refusals are written for the command line.
const PLAIN_WORDS = [
  ["--customer", "customer numbers"],
  ["A row with a via", "A row that names a category"],
  ["The model's sales", "The sales"],
  ["The model has no baskets", "There are no sales yet"],
  ["name a category for others", "a category has its own list"],
  [/^.*The segment has fewer than.*$/, "This choice has fewer than 20 baskets or five customers. Choose a wider one."],
];

// The same in a manager's words, and without the sentences that advise an option or a command.
function plainly(text) {
  const reworded = PLAIN_WORDS.reduce((words, [theirs, ours]) => words.replace(theirs, ours), text);
  return reworded.split(/(?<=\.) /).filter((sentence) => !/--\w|`|higher top|min_count/.test(sentence)).join(" ");
}
