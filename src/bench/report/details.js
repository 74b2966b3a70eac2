// The rest of the page: every figure, example requests, and how each run was made.

// Columns are objects from a figure's name to its heading.
const STATISTICS = {
  count: "Count", p50: "P50", p95: "P95", p99: "P99", max: "Max", spread: "P99/P50",
};
const LATENCY_PARTS = {
  queue: "Queue", prefill: "Prefill", ttft: "First token (ttft)", token: "Per token (token)",
  jitter: "Jitter", gap: "Gap", total: "Whole request (total)", recovery: "Recovery",
  neighbour: "Neighbour’s lateness",
};
const RUN_PARTS = { load: "Cold load", control: "Control loop", idle: "Neighbour, idle" };
const CASE_TABLES = {
  "Throughput, tokens/s": {
    "throughput.window_peak": "Window peak", "throughput.end_to_end": "End to end",
    "throughput.sustained": "Sustained", "throughput.single_stream": "Single stream",
    "throughput.aggregate": "Aggregate", "steps.streams": "= Streams",
    "steps.tokens": "× Tokens a step", "steps.per_second": "× Steps a second",
    "drafts.accepted": "Drafts accepted",
  },
  Requests: {
    "requests.count": "Count", "requests.failed": "Failed", "requests.refused": "Refused",
    "requests.per_second": "A second", "tokens.input": "Mean tokens in",
    "tokens.output": "Mean tokens out", "cache.tokens": "Cached tokens",
    "cache.requests": "Cached requests", "quality.count": "Scored", "quality.score": "Quality",
  },
  "Memory and sensors": {
    "memory.start": "Start, MiB", "memory.end": "End, MiB", "memory.max": "Max, MiB",
    "power.mean": "Mean, W", "power.max": "Max, W", "temperature.mean": "Mean, °C",
    "temperature.max": "Max, °C", "clock.mean": "Mean, MHz", "clock.min": "Min, MHz",
  },
  "Trends, with 95% intervals": {
    "drift.slope": "Drift, MiB/h", "drift.low": "from", "drift.high": "to",
    "slowdown.change": "Slowdown", "slowdown.low": "from", "slowdown.high": "to",
  },
};
const AGREEMENT = {
  "requests.count": "Requests", "requests.failed": "Failed", "agreement.text": "Same text",
  "agreement.bits": "Same bits", "agreement.logprob": "Largest logprob difference",
};
const EXAMPLE_REASONS = {
  slowest: "Slowest", failed: "Failed", wrong: "Wrong answer", differs: "Different answer",
};

function figureCell(owner, name) {
  const value = figureOf(owner, name);
  const text = formatNumber(value, unitOf(name));
  const cell = element("td", figureText(value, text, isThin(owner, name)));
  cell.dataset.figure = name;
  return cell;
}

// Null if no case has any of the figures.
function caseTable(cases, columns, nameOf = (one) => one.name) {
  const isKnown = (name) => cases.some((one) => figureOf(one, name) !== null);
  const names = Object.keys(columns).filter(isKnown);
  if (names.length === 0) return null;
  const rows = cases.map((one) => row(nameOf(one), names.map((name) => figureCell(one, name))));
  return table(["Case", ...names.map((name) => columns[name])], rows);
}

function agreementCard(run) {
  const nameOf = (one) => {
    if (one === run.cases[0]) return [one.name, element("span.faint", " (the reference)")];
    return [one.name, !one.promised && element("span.faint", " (may differ)")];
  };
  const figures = caseTable(run.cases, AGREEMENT, nameOf);
  return figures && card([runLabel(run), ": agreement"], figures);
}

function latencyRows(heading, owner, parts) {
  const groups = Object.keys(parts).filter((group) => owner?.figures?.[group]);
  if (groups.length === 0) return [];
  const members = Object.keys(STATISTICS);
  const rows = groups.map((group) => {
    return row(parts[group], members.map((member) => figureCell(owner, `${group}.${member}`)));
  });
  return [headingRow(heading, 1 + members.length), ...rows];
}

function latencyTable(run) {
  const rows = [
    ...run.cases.flatMap((one) => latencyRows(one.name, one, LATENCY_PARTS)),
    ...latencyRows("Warm-up, counted nowhere else", run.warm_up, LATENCY_PARTS),
    ...latencyRows("Apart from requests", run, RUN_PARTS),
  ];
  return rows.length > 0 ? table(["", ...Object.values(STATISTICS)], rows) : null;
}

const titled = (run, title) => (runs.length > 1 ? [runLabel(run), ` · ${title}`] : title);

function tablesOf(run) {
  const MAX_UNFOLDED_CASES = 3;
  const isAlone = runs.length === 1;
  const tables = Object.entries(CASE_TABLES).map(([title, columns]) => {
    const figures = caseTable(run.cases, columns);
    return figures && folded(titled(run, title), figures, isAlone);
  });
  const latency = latencyTable(run);
  const isShort = isAlone && run.cases.length <= MAX_UNFOLDED_CASES;
  return [latency && folded(titled(run, "Latency in parts, ms"), latency, isShort), ...tables];
}

function tablesSection() {
  const tables = timedRuns.flatMap(tablesOf).filter(Boolean);
  return tables.length > 0 ? tables : null;
}

function exampleOf(one, example) {
  const about = [one.name, `line ${example.line}`];
  if (Number.isFinite(example.total)) about.push(formatFigure(example.total, "ms"));
  const reason = EXAMPLE_REASONS[example.why];
  const heading = element("h3", reason, element("span.faint", ` · ${about.join(" · ")}`));
  const texts = facts([
    ["Prompt", example.prompt],
    ["Answer", example.answer],
    ["Expected", example.expected],
    ["Error", example.error],
  ]);
  return element("div.example", heading, texts);
}

function examplesSection() {
  const lists = runs.flatMap((run) => {
    const examples = run.cases.flatMap((one) => {
      return (one.examples ?? []).map((example) => exampleOf(one, example));
    });
    const title = titled(run, `Prompts and answers: ${examples.length}`);
    return examples.length > 0 ? [folded(title, examples)] : [];
  });
  return lists.length > 0 ? lists : null;
}

function settingsOf(run) {
  const group = (title, members) => {
    const pairs = Object.entries(members ?? {}).map(([key, value]) => {
      return [key.replaceAll("_", " "), value === null ? null : String(value)];
    });
    return element("div.stack", element("h3", title), facts(pairs));
  };
  const command = facts([["started", run.started], ["command", element("code", run.command)]]);
  const groups = [
    group("Machine", run.machine), group("Target", run.target), group("Settings", run.settings),
  ];
  return folded(runLabel(run), [command, element("div.columns", groups)], runs.length === 1);
}

const settingsSection = () => runs.map(settingsOf);
