// Latency against percentile, on an axis that gives the tail most of the room.

const DISTRIBUTIONS = [
  { title: "First token", group: "ttft" },
  { title: "Time per token", group: "token", baseline: ["control", "control loop"] },
  { title: "Gaps within an answer", group: "gap" },
  { title: "Whole request", group: "total" },
  { title: "Lateness of a neighbouring 1 ms loop", group: "neighbour", baseline: ["idle", "idle"] },
];

// 1 at P90, 2 at P99 and so on. The slowest of N samples is all that is known beyond 1 in N.
const tailDepth = (share, count) => Math.log10(Math.min(1 / (1 - share), count));

function tailPoints(owner, group) {
  const curve = owner?.curves?.[group] ?? [];
  const count = figureOf(owner, `${group}.count`) ?? 1;
  return curve.map(([share, ms], index) => {
    return { x: tailDepth(share, count), y: ms, marked: index === curve.length - 1 };
  });
}

function tailAxis(series) {
  const depths = series.flatMap(({ points }) => points.map(({ x }) => x));
  const high = Math.max(1, ...depths) * 1.03;
  const ticks = [{ value: Math.log10(2), text: "P50" }];
  for (let depth = 1; depth <= high; depth++) {
    const percent = (100 - 100 / 10 ** depth).toFixed(Math.max(0, depth - 2));
    ticks.push({ value: depth, text: `P${percent}` });
  }
  return { low: 0, high, ticks };
}

function describeTail(owner, group) {
  const figure = (member) => figureOf(owner, `${group}.${member}`);
  const inMs = (member) => formatFigure(figure(member), "ms");
  const star = (member) => (isThin(owner, `${group}.${member}`) ? "*" : "");
  const parts = [
    `${figure("count")} sample${figure("count") === 1 ? "" : "s"}`,
    `P50 ${inMs("p50")}${star("p50")}`,
    `P99 ${inMs("p99")}${star("p99")}`,
    `max ${inMs("max")}`,
  ];
  if (figure("failed") > 0) parts.push(`${figure("failed")} failed and not drawn`);
  return parts.join(", ");
}

function describeSpread(run, one) {
  const spread = (owner, name) => {
    return formatNumber(figureOf(owner, name), "") + (isThin(owner, name) ? "*" : "");
  };
  const control = figureOf(run, "control.spread") !== null;
  const beside = control ? `, and the control loop’s is ${spread(run, "control.spread")}` : "";
  return `. P99/P50 is ${spread(one, "token.spread")}${beside}`;
}

function distributionChart(caseName, { title, group, baseline }) {
  const series = [];
  const notes = [];
  for (const run of timedRuns) {
    const one = caseNamed(run, caseName);
    if (!one?.figures?.[group]) continue;
    const color = colorOf(run);
    series.push({ name: titleOf(run), color, points: tailPoints(one, group) });
    if (baseline) {
      const [baselineGroup, name] = baseline;
      series.push({ name, color, points: tailPoints(run, baselineGroup), dashed: true });
    }
    const spread = group === "token" ? describeSpread(run, one) : "";
    notes.push(noteOn(run, `${describeTail(one, group)}${spread}.`));
  }
  const axes = { x: tailAxis(series), xTitle: "percentile", makeY: latencyAxis, unit: "ms" };
  return chart({ title, series, notes, ...axes });
}

function distributionsSection() {
  const hasCurves = (one) => Object.values(one.curves ?? {}).some((curve) => curve?.length);
  const cases = timedRuns.flatMap((run) => run.cases).filter(hasCurves);
  const names = unique(cases.map((one) => one.name));
  if (names.length === 0) return null;
  const render = (name) => chartGrid(DISTRIBUTIONS.map((part) => distributionChart(name, part)));
  const guide = "Further right is rarer, and the dot is the slowest sample. A flat line means " +
    "even timing. A star marks a figure with too few samples.";
  return [element("p.faint", guide), chooser("Case", names, render)];
}
