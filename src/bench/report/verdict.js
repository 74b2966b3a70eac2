// The top of the page: each run's verdict, the headline figures, and a comparison.

const OUTCOMES = { pass: "✓ Pass", warn: "! Warning", fail: "✗ Fail" };
const HEADLINES = [
  { title: "First token, P95", figure: "ttft.p95" },
  { title: "Per token, P50", figure: "token.p50" },
  { title: "Longest gap", figure: "gap.max" },
  { title: "Aggregate, tokens/s", figure: "throughput.aggregate" },
  { title: "Answered a second", figure: "requests.per_second" },
  { title: "Failed requests", figure: "requests.failed", onlyIfAny: true },
  { title: "Quality", figure: "quality.score" },
];
const SHORT_HASH_DIGITS = 12;

function outcomeCard({ outcome, text }, heading, ...content) {
  const word = element("p.outcome", OUTCOMES[outcome]);
  return element(`div.card.stack.verdict.${outcome}`, heading, word, element("p", text), content);
}

function checkLine(check, run) {
  const details = [];
  if (check.worst !== null) {
    const place = check.worst_case && run.cases.length > 1 ? ` in ${check.worst_case}` : "";
    details.push(formatFigure(check.worst, unitOf(check.figure)) + place);
  }
  if (check.too_few) details.push("too few samples");
  if (check.missed_cases?.length > 1) details.push(`${check.missed_cases.length} cases miss it`);
  const advice = !check.required && element("span.faint", " (advice)");
  return [
    element(`span.toned.${check.outcome}${check.required ? "" : ".advice"}`, check.outcome),
    element("div", check.limit, advice, element("p.faint", details.join("; "))),
  ];
}

function remarksOn(run) {
  const remarks = [];
  if (run.status !== "done") {
    const reason = run.message ? `: ${run.message}` : "";
    remarks.push(element("p.remark.fail", capitalised(run.status), reason));
  }
  // The same error in every case of a sweep is one remark.
  const counts = new Map();
  const errors = [run.warm_up, ...run.cases].flatMap((one) => one?.errors ?? []);
  for (const { message, count } of errors) {
    counts.set(message, count + (counts.get(message) ?? 0));
  }
  for (const [message, count] of counts) {
    remarks.push(element("p.remark.fail", `${count} × ${message}`));
  }
  return [remarks, (run.notes ?? []).map((note) => element("p.remark.same", note))];
}

function summaryOf(run) {
  const { target, machine } = run;
  const hash = target.model_sha256?.slice(0, SHORT_HASH_DIGITS);
  const cores = machine.cores && `${machine.cores} cores`;
  const known = (name) => figureOf(run, name) !== null;
  const format = (name) => formatFigure(figureOf(run, name), unitOf(name));
  const hasDrift = figureOf(run.cases[0], "drift.slope") !== null;
  return facts([
    ["Target", target.name],
    ["Task", target.task && `${target.task}, with ${target.rungs}`],
    ["Model", hash ? `${target.model} (SHA-256 ${hash})` : target.model],
    ["Machine", [machine.cpu, cores].filter(Boolean).join(", ")],
    ["Slowest load", known("load.max") ? format("load.max") : null],
    ["Peak memory", known("memory.peak") ? format("memory.peak") : null],
    ["Drift", hasDrift ? formatTrend(run.cases[0], "drift.slope") : null],
  ]);
}

function verdictCard(run) {
  const heading = element("h3", runLabel(run), element("span.faint", ` · ${run.kind}`));
  const checks = run.verdict.checks.map((check) => checkLine(check, run));
  const list = checks.length > 0 && element("div.checks", checks);
  return outcomeCard(run.verdict, heading, list, remarksOn(run), summaryOf(run));
}

function meter(run, one, figure, largest) {
  const value = figureOf(one, figure);
  const unit = unitOf(figure);
  const text = unit === "ms" ? formatFigure(value, unit) : formatNumber(value, unit);
  const line = element("div.meter", element("div", figureText(value, text, isThin(one, figure))));
  if (value > 0) {
    const bar = colored(element("div.bar"), colorOf(run));
    bar.style.width = `${(100 * value) / largest}%`;
    bar.title = titleOf(run);
    line.append(bar);
  }
  return line;
}

function headlines() {
  const measured = timedRuns.filter((run) => run.cases.length > 0);
  const isShared = (name) => measured.every((run) => caseNamed(run, name));
  const names = (measured[0]?.cases ?? []).map((one) => one.name).filter(isShared);
  const cases = measured.flatMap((run) => names.map((name) => caseNamed(run, name)));
  const columns = HEADLINES.flatMap((headline) => {
    const values = cases.map((one) => figureOf(one, headline.figure));
    const largest = Math.max(0, ...values.filter(Number.isFinite));
    const isWanted = headline.onlyIfAny ? largest > 0 : values.some((value) => value !== null);
    return isWanted ? [{ ...headline, largest }] : [];
  });
  if (columns.length === 0) return null;

  const cell = (name, { figure, largest }) => {
    return element("td", measured.map((run) => meter(run, caseNamed(run, name), figure, largest)));
  };
  const rows = names.map((name) => row(name, columns.map((column) => cell(name, column))));
  const figures = table(["Case", ...columns.map(({ title }) => title)], rows);
  figures.classList.add("meters");
  if (runs.length === 1) return card("At a glance", figures);
  return card("Side by side", element("div.legend", measured.map(runLabel)), figures);
}

function verdictSection() {
  const agreements = runs.filter((run) => !timedRuns.includes(run)).map(agreementCard);
  return [element("div.columns", runs.map(verdictCard)), headlines(), agreements];
}

// The change and its interval, over a band that counts as no change.
function intervalPicture({ change, low, high, finding }, reach) {
  const HALF_WIDTH = 66;
  const toX = (share) => HALF_WIDTH * Math.max(-1, Math.min(1, share / reach));
  const band = toX(report.comparison.threshold);
  return shape(
    "svg",
    { class: `interval ${finding}`, viewBox: "-70 -7 140 14", "aria-hidden": true },
    shape("rect", { class: "tolerance", x: -band, y: -7, width: 2 * band, height: 14 }),
    Number.isFinite(low) && Number.isFinite(high) &&
      shape("path", { class: "line", d: `M${toX(low)} 0H${toX(high)}` }),
    Number.isFinite(change) && shape("circle", { class: "mark", cx: toX(change), r: 2.5 }),
  );
}

function comparisonRow(compared, reach) {
  const { figure, low, high, finding } = compared;
  const interval = low === null ? "" : `${formatChange(low, "%")} to ${formatChange(high, "%")}`;
  const cells = [
    formatFigure(compared.baseline, unitOf(figure)),
    formatFigure(compared.candidate, unitOf(figure)),
    formatChange(compared.change, "%"),
    interval,
    intervalPicture(compared, reach),
    element(`span.toned.${finding}`, finding),
  ];
  return row(figure, cells.map((cell) => element("td", cell)));
}

function comparisonTable(compared) {
  const headings = ["Figure", "Baseline", "Candidate", "Change", "Interval", "", "Finding"];
  const sizes = compared.flatMap(({ change, low, high }) => [change, low, high]);
  const largest = Math.max(0, ...sizes.filter(Number.isFinite).map(Math.abs));
  const reach = Math.max(Math.min(largest, 1), 2 * report.comparison.threshold, 0.01);
  const rows = unique(compared.map((one) => one.case)).map((name) => [
    headingRow(name, headings.length),
    compared.filter((one) => one.case === name).map((one) => comparisonRow(one, reach)),
  ]);
  return table(headings, rows);
}

function comparisonSection() {
  const { comparison } = report;
  if (!comparison) return null;
  const labels = (ids) => {
    return element("span.legend", runs.filter((run) => ids.includes(run.id)).map(runLabel));
  };
  const change = comparison.machine_change;
  const sides = facts([
    ["Baseline", labels(comparison.baseline)],
    ["Candidate", labels(comparison.candidate)],
    ["Threshold", formatNumber(comparison.threshold, "%")],
    ["Machine", change === null ? null : `${formatChange(change, "%")} in the control loop`],
  ]);
  const notes = comparison.notes.map((note) => element("p.remark.same", note));
  const same = comparison.rows.filter(({ finding }) => finding === "same");
  const others = comparison.rows.filter(({ finding }) => finding !== "same");
  return [
    outcomeCard(comparison, null, notes, sides),
    others.length > 0 && card("Changed or unclear", comparisonTable(others)),
    same.length > 0 && folded(`The same: ${same.length}`, comparisonTable(same)),
  ];
}
