// The report, its figures as text, and the elements that every section is made of.
"use strict";
const report = JSON.parse(document.getElementById("report").textContent);
const runs = report.runs;
// A consistency run is about answers, and its timings mean little.
const timedRuns = runs.filter((run) => run.kind !== "consistency");
const RUN_COLORS = 6;

const unique = (values) => [...new Set(values)];
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const caseNamed = (run, name) => run.cases.find((one) => one.name === name);
const colorOf = (run) => `var(--run-${runs.indexOf(run) % RUN_COLORS})`;
const titleOf = (run) => `Run ${run.name}`;

// A group's own unit, unless one of its members has another. As in figure_names.c.
const UNITS = {
  "requests.error_rate": "%", "requests.per_second": "/s", "steps.per_second": "/s",
  "drafts.accepted": "%", "quality.score": "%", "agreement.logprob": "",
  requests: "", tokens: "", steps: "", throughput: "tokens/s", cache: "%", memory: "MiB",
  drift: "MiB/h", slowdown: "%", control_slowdown: "%", power: "W", temperature: "°C",
  clock: "MHz", agreement: "%",
};

function unitOf(name) {
  const [group, member] = name.split(".");
  if (["count", "failed", "spread"].includes(member)) return "";
  return UNITS[name] ?? UNITS[group] ?? "ms";
}

// A number, "failed" or null.
function figureOf(owner, name) {
  const [group, member] = name.split(".");
  return owner?.figures?.[group]?.[member] ?? null;
}

function isThin(owner, name) {
  const [group, member] = name.split(".");
  return owner?.figures?.[group]?.too_few?.includes(member) ?? false;
}

function decimalsFor(value, unit) {
  const size = Math.abs(value);
  if (unit === "MiB") return 1;
  if (size >= 99.95 || size === 0 || (unit === "" && Number.isInteger(value))) return 0;
  return size >= 9.995 || unit === "%" ? 1 : 2;
}

function formatNumber(value, unit) {
  if (!Number.isFinite(value)) return value ?? "n/a";
  if (unit === "%") return `${(100 * value).toFixed(decimalsFor(100 * value, unit))}%`;
  if (unit === "" && value !== 0 && Math.abs(value) < 0.01) return value.toExponential(1);
  return value.toFixed(decimalsFor(value, unit));
}

function formatFigure(value, unit) {
  if (!Number.isFinite(value) || unit === "" || unit === "%") return formatNumber(value, unit);
  if (unit === "ms" && value >= 1000) return formatFigure(value / 1000, "s");
  return formatNumber(value, unit) + (unit === "/s" ? unit : ` ${unit}`);
}

const formatChange = (value, unit) => (value > 0 ? "+" : "") + formatFigure(value, unit);

// `name` is the estimate, such as "drift.slope".
function formatTrend(owner, name) {
  const [group] = name.split(".");
  const format = (figure) => formatChange(figureOf(owner, figure), unitOf(figure));
  return `${format(name)} (95% interval ${format(`${group}.low`)} to ${format(`${group}.high`)})`;
}

// Control characters would be invisible, or would turn the text around them backwards.
function visible(text) {
  const escape = (character) => {
    const code = character.codePointAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
  };
  return String(text).replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, escape);
}

// Anything but a node only ever becomes a text node. Null and false are left out.
function fill(parent, children) {
  for (const child of children.flat(Infinity)) {
    if (child === null || child === undefined || child === false) continue;
    parent.append(child instanceof Node ? child : visible(child));
  }
  return parent;
}

// `selector` is a tag and its classes, such as "div.card".
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.className = classes.join(" ");
  return fill(made, children);
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, children);
}

function colored(node, color) {
  node.style.color = color;
  return node;
}

const swatch = (color, dashed) => colored(element(dashed ? "i.swatch.dashed" : "i.swatch"), color);
const runLabel = (run) => element("span", swatch(colorOf(run)), titleOf(run));
const card = (title, ...content) => element("div.card.stack", element("h3", title), content);

function figureText(value, text, thin) {
  if (value === null) return element("span.toned.absent", text);
  if (value === "failed") return element("span.toned.failed", text);
  const span = element(thin ? "span.thin" : "span", text);
  if (thin) span.title = "Too few samples to trust";
  return span;
}

// `pairs` are [term, description]. Those with no description are left out.
function facts(pairs) {
  const known = pairs.filter(([, description]) => (description ?? "") !== "");
  const items = known.map(([term, text]) => [element("dt", term), element("dd", text)]);
  return element("dl.facts", items);
}

const row = (name, cells) => element("tr", element("th", name), cells);

function headingRow(name, columns) {
  const heading = element("th", name);
  heading.colSpan = columns;
  return element("tr", heading);
}

// Ends with a legend if it has a starred figure.
function table(headings, rows) {
  const head = element("thead", element("tr", headings.map((text) => element("th", text))));
  const box = element("div.scroll", element("table", head, element("tbody", rows)));
  if (box.querySelector(".thin")) box.append(element("p.faint", "* Too few samples to trust."));
  return box;
}

function folded(title, content, open = false) {
  const details = element("details.card", element("summary", title), element("div.stack", content));
  details.open = open;
  return details;
}

// Shows what `render` makes of the chosen name.
function chooser(label, names, render) {
  const shown = element("div.stack", render(names[0]));
  if (names.length === 1) return [element("p", `${label}: ${names[0]}`), shown];
  const select = element("select", names.map((name) => element("option", name)));
  select.addEventListener("change", () => {
    shown.replaceChildren();
    fill(shown, [render(names[select.selectedIndex])]);
  });
  return [element("label", `${label}: `, select), shown];
}
