// Line and bar charts in SVG.
//
// A series is {name, color, points, dashed}, and a point is {x, y, thin, marked}. A point whose y
// is no number breaks the line. An axis is {low, high, log, ticks: [{value, text}]}.
const CHART = { width: 520, height: 230, left: 46, right: 20, top: 24, bottom: 40 };
const TICK_CHARACTER_WIDTH = 7;
const MAX_BAR_WIDTH = 28;
// Over a wider range than this, a linear axis would flatten all but the largest values.
const MAX_LINEAR_RATIO = 30;

const isDrawn = (point) => Number.isFinite(point.y);
const plainTick = (value) => ({ value, text: String(Number(value.toPrecision(7))) });

function linearAxis(low, high, smallestStep = 0) {
  const rough = Math.max((high - low || 1) / 5, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const ticks = [];
  for (let index = first; index <= last; index++) ticks.push(plainTick(index * step));
  return { low: first * step, high: last * step, ticks };
}

function logAxis(low, high) {
  const first = Math.floor(Math.log10(low));
  const last = Math.ceil(Math.log10(high));
  const ticks = [];
  for (let power = first; power <= last; power++) ticks.push(plainTick(10 ** power));
  return { low: 10 ** first, high: 10 ** last, log: true, ticks };
}

const axisFromZero = (values) => linearAxis(0, Math.max(...values));
const countAxis = (values) => linearAxis(0, Math.max(...values), 1);

function latencyAxis(values) {
  const FINEST_MS = 0.01;
  const low = Math.max(Math.min(...values), FINEST_MS);
  const high = Math.max(...values);
  return high / low > MAX_LINEAR_RATIO ? logAxis(low, high) : linearAxis(0, high);
}

// For a level whose changes matter. The margin keeps noise from looking like a trend.
function levelAxis(values) {
  const high = Math.max(...values);
  const margin = high / 50;
  return linearAxis(Math.max(0, Math.min(...values) - margin), high + margin);
}

function scale(axis, from, to) {
  const warp = (value) => (axis.log ? Math.log(Math.max(value, axis.low)) : value);
  const span = warp(axis.high) - warp(axis.low);
  return (value) => from + ((warp(value) - warp(axis.low)) / span) * (to - from);
}

const caption = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);

function drawAxes({ x, y, xTitle, unit }, { toX, toY }) {
  const [left, right, bottom] = [toX(x.low), toX(x.high), toY(y.low)];
  const parts = [
    caption(0, 10, "start", y.log ? `${unit}, log scale` : unit),
    caption((left + right) / 2, CHART.height - 4, "middle", xTitle),
  ];
  for (const { value, text } of y.ticks) {
    parts.push(shape("path", { class: "grid", d: `M${left} ${toY(value)}H${right}` }));
    parts.push(caption(left - 6, toY(value) + 4, "end", text));
  }
  let takenUpTo = -Infinity;
  for (const { value, text } of x.ticks) {
    const halfWidth = (text.length * TICK_CHARACTER_WIDTH) / 2;
    if (toX(value) - halfWidth < takenUpTo) continue;
    takenUpTo = toX(value) + halfWidth;
    parts.push(shape("path", { class: "grid", d: `M${toX(value)} ${bottom}v4` }));
    parts.push(caption(toX(value), bottom + 17, "middle", text));
  }
  return parts;
}

function drawMark(tag, attributes, series, point, unit) {
  const value = formatFigure(point.y, unit);
  const tooltip = `${series.name}: ${value}${point.thin ? " (too few samples)" : ""}`;
  const style = { class: point.thin ? "mark hollow" : "mark" };
  return shape(tag, { ...attributes, ...style }, shape("title", {}, tooltip));
}

function drawLine(series, { unit }, { toX, toY }) {
  let path = "";
  let isJoined = false;
  for (const point of series.points) {
    if (isDrawn(point)) {
      const place = `${toX(point.x).toFixed(1)} ${toY(point.y).toFixed(1)}`;
      // The empty stroke makes a lone point show as a dot.
      path += isJoined ? `L${place}` : `M${place}h0`;
    }
    isJoined = isDrawn(point);
  }
  const marked = series.points.filter((point) => point.marked && isDrawn(point));
  const dots = marked.map((point) => {
    const circle = { cx: toX(point.x), cy: toY(point.y), r: 3.5 };
    return drawMark("circle", circle, series, point, unit);
  });
  return [shape("path", { class: series.dashed ? "line dashed" : "line", d: path }), dots];
}

function drawBars(series, { x, y, unit, allSeries }, { toX, toY }) {
  const room = (toX(x.high) - toX(x.low)) / series.points.length / allSeries.length;
  const pitch = Math.min(0.7 * room, MAX_BAR_WIDTH);
  const offset = (allSeries.indexOf(series) - allSeries.length / 2) * pitch;
  const tall = series.points.filter((point) => point.y > 0);
  return tall.map((point) => {
    const height = toY(y.low) - toY(point.y);
    const box = { x: toX(point.x) + offset, y: toY(point.y), width: 0.85 * pitch, height };
    return drawMark("rect", box, series, point, unit);
  });
}

function draw(svg, plot, width) {
  const scales = {
    toX: scale(plot.x, CHART.left, width - CHART.right),
    toY: scale(plot.y, CHART.height - CHART.bottom, CHART.top),
  };
  const drawSeries = plot.bars ? drawBars : drawLine;
  const groups = plot.allSeries.map((series) => {
    return colored(shape("g", {}, drawSeries(series, plot, scales)), series.color);
  });
  svg.setAttribute("viewBox", `0 0 ${width} ${CHART.height}`);
  svg.replaceChildren(...drawAxes(plot, scales), ...groups);
}

// `makeY` makes the vertical axis from the values. Null if there is nothing to draw.
function chart({ title, series, makeY, notes = [], ...layout }) {
  const allSeries = series.filter(({ points }) => points.some(isDrawn));
  if (allSeries.length === 0) return null;
  const values = allSeries.flatMap(({ points }) => points.filter(isDrawn).map(({ y }) => y));
  const plot = { ...layout, allSeries, y: makeY(values) };

  const svg = shape("svg", { role: "img", "aria-label": title });
  draw(svg, plot, CHART.width);
  // Drawn again at its real width, so that its text keeps its size.
  new ResizeObserver(([entry]) => {
    if (entry.contentRect.width > 0) draw(svg, plot, entry.contentRect.width);
  }).observe(svg);

  const keys = allSeries.map(({ name, color, dashed }) => {
    return element("span", swatch(color, dashed), name);
  });
  const needsLegend = runs.length > 1 || keys.length > 1;
  const legend = needsLegend && element("div.legend", keys);
  const remarks = notes.map((note) => element("p.faint", note));
  return element("figure.card.stack.chart", element("h3", title), svg, legend, remarks);
}

function chartGrid(charts) {
  return charts.some(Boolean) ? element("div.columns.charts", charts) : null;
}

// Says which run a note is about only where that is in doubt.
const noteOn = (run, text) => (runs.length > 1 ? `${titleOf(run)}: ${text}` : capitalised(text));
