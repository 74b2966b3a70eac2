// Throughput and the first token against whatever a run swept.

const SWEEPS = [
  { key: "streams", title: "Streams at once", xTitle: "streams" },
  { key: "rate", title: "Arrival rate", xTitle: "requests a second" },
  { key: "input_tokens", title: "Input length", xTitle: "input tokens" },
  { key: "draft", title: "Draft depth", xTitle: "draft depth" },
];
const LOAD_FIGURES = [
  { title: "Aggregate throughput", figure: "throughput.aggregate" },
  { title: "Requests answered", figure: "requests.per_second" },
  { title: "First token, P95", figure: "ttft.p95" },
];

// Names all that is held fixed while `key` varies.
function familyOf(one, key) {
  const parts = {
    input_tokens: one.workload,
    streams: one.streams && `${one.streams} stream${one.streams === 1 ? "" : "s"}`,
    rate: one.rate && `${one.rate}/s`,
    draft: one.draft && `draft ${one.draft}`,
    cache: one.cache > 0 && `cache ${formatNumber(one.cache, "%")}`,
  };
  delete parts[key];
  return Object.values(parts).filter(Boolean).join(", ");
}

function membersOf(run, key, family) {
  return run.cases.filter((one) => (one[key] ?? null) !== null && familyOf(one, key) === family);
}

function sweptValues(key, family) {
  const members = timedRuns.flatMap((run) => membersOf(run, key, family));
  const rank = (value) => ({ off: -1, auto: Infinity })[value] ?? Number(value);
  return unique(members.map((one) => one[key])).sort((a, b) => rank(a) - rank(b));
}

function sweepAxis(key, values) {
  if (key === "draft") {
    const ticks = values.map((text, value) => ({ value, text }));
    return { low: -0.5, high: values.length - 0.5, ticks };
  }
  return { low: 0, high: values.at(-1) * 1.04, ticks: values.map(plainTick) };
}

function loadChart({ key, xTitle }, family, { title, figure }) {
  const values = sweptValues(key, family);
  const x = sweepAxis(key, values);
  const notes = [];
  const series = timedRuns.map((run) => {
    const members = membersOf(run, key, family);
    const points = members.map((one) => {
      const y = figureOf(one, figure);
      if (y === "failed") notes.push(noteOn(run, `requests failed in ${one.name}: not drawn.`));
      const place = x.ticks[values.indexOf(one[key])].value;
      return { x: place, y, thin: isThin(one, figure), marked: true };
    });
    return { name: titleOf(run), color: colorOf(run), points: points.sort((a, b) => a.x - b.x) };
  });
  if (series.some(({ points }) => points.some((point) => point.thin && isDrawn(point)))) {
    notes.push("Hollow marks rest on too few samples.");
  }
  const axes = { x, xTitle, makeY: axisFromZero, unit: unitOf(figure) };
  return chart({ title, series, notes, bars: key === "draft", ...axes });
}

function sweepCharts(sweep) {
  const all = unique(timedRuns.flatMap((run) => run.cases.map((one) => familyOf(one, sweep.key))));
  const render = (family) => chartGrid(LOAD_FIGURES.map((part) => loadChart(sweep, family, part)));
  const isMeasured = (one) => LOAD_FIGURES.some(({ figure }) => {
    return Number.isFinite(figureOf(one, figure));
  });
  const hasFigures = (family) => {
    return timedRuns.some((run) => membersOf(run, sweep.key, family).some(isMeasured));
  };
  const swept = all.filter((family) => sweptValues(sweep.key, family).length > 1);
  const families = swept.filter(hasFigures);
  return families.length > 0 ? chooser(sweep.title, families, render) : null;
}

function loadSection() {
  const sweeps = SWEEPS.map(sweepCharts).filter(Boolean);
  return sweeps.length > 0 ? sweeps : null;
}
