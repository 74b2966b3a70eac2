// Memory, throughput, failures and sensors over time.

const TRACKS = [
  { key: "memory", title: "Memory", unit: "MiB", makeY: levelAxis, trend: "drift.slope" },
  {
    key: "throughput", title: "Throughput", unit: "tokens/s", makeY: axisFromZero,
    trend: "slowdown.change",
  },
  { key: "failures", title: "Failed requests", unit: "requests", makeY: countAxis, bars: true },
  { key: "power", title: "Power", unit: "W", makeY: axisFromZero },
  { key: "temperature", title: "Temperature", unit: "°C", makeY: levelAxis },
  { key: "clock", title: "Clock", unit: "MHz", makeY: axisFromZero },
];

function timeUnitFor(seconds) {
  if (seconds > 3 * 3600) return { name: "hours", seconds: 3600 };
  return seconds > 300 ? { name: "minutes", seconds: 60 } : { name: "seconds", seconds: 1 };
}

function trendNotes(run, trend) {
  const [one] = run.cases;
  if (!trend || figureOf(one, trend) === null) return [];
  const [group] = trend.split(".");
  const notes = [noteOn(run, `${group} ${formatTrend(one, trend)}.`)];
  if (group === "slowdown" && figureOf(run, "control_slowdown.change") !== null) {
    notes.push(noteOn(run, `the control loop’s ${formatTrend(run, "control_slowdown.change")}.`));
  }
  return notes;
}

function trackChart({ key, trend, ...track }, longest) {
  const timeUnit = timeUnitFor(longest);
  const series = timedRuns.map((run) => {
    const points = (run.timeline?.[key] ?? []).map((value, index) => {
      const y = track.bars && value === 0 ? null : value;
      return { x: run.timeline.seconds[index] / timeUnit.seconds, y };
    });
    return { name: titleOf(run), color: colorOf(run), points };
  });
  const x = linearAxis(0, longest / timeUnit.seconds);
  const notes = timedRuns.flatMap((run) => trendNotes(run, trend));
  return chart({ ...track, series, notes, x, xTitle: timeUnit.name });
}

function timeSection() {
  const longest = Math.max(0, ...timedRuns.map((run) => run.timeline?.seconds?.at(-1) ?? 0));
  const charts = TRACKS.map((track) => trackChart(track, longest));
  const grid = chartGrid(charts);
  if (!grid) return null;
  const missing = TRACKS.filter((track, index) => !charts[index] && !track.bars);
  const names = missing.map(({ key }) => key).join(", ");
  return [grid, missing.length > 0 && element("p.faint", `Not available: ${names}.`)];
}
