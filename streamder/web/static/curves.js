import { clock, fixed, PARTS, percent } from "./format.js";
import { axis, colour, plain, plot, rule, upright } from "./plot.js";

// A point is a time, four cumulative durations, and four recent ones; each four start with the total.
export function drawDer(element, now, { curve }, recent) {
  const at = recent ? 5 : 1;
  const points = curve.filter((point) => point[at] > 0);
  const rates = (point) => [1, 2, 3].map((part) => point[at + part] / point[at]);
  const names = Object.values(PARTS);
  const x = points.map((point) => point[0]);
  const areas = Object.keys(PARTS).map((part, index) => ({
    x,
    y: points.map((point) => rates(point)[index]),
    stackgroup: "der",
    mode: "none",
    fillcolor: colour(part),
    hoverinfo: "skip",
  }));
  const der = points.map((point) => rates(point).reduce((a, b) => a + b));
  const hovertext = points.map((point, n) =>
    [`${clock(point[0])}: DER ${percent(der[n])}`, ...rates(point).map((r, i) => `${names[i]} ${percent(r)}`)].join(
      "<br>",
    ),
  );
  const mode = points.length > 1 ? "lines" : "markers";
  const outline = { x, y: der, mode, line: { color: colour("ink"), width: 1 }, hoverinfo: "text", hovertext };
  const changes = now.mapping_changes;
  const top = 1.1 * Math.max(0.05, ...der);
  const marks = {
    x: changes.map((change) => change.time),
    y: changes.map(() => 0.96 * top),
    mode: "markers",
    marker: { symbol: "triangle-down", size: 8, color: colour("ink") },
    hoverinfo: "text",
    hovertext: changes.map((c) => plain(`${clock(c.time)}: ${c.speaker} was ${c.old}, now ${c.new ?? "unmapped"}`)),
  };
  return plot(element, [...areas, outline, marks], [0, Math.max(now.committed, 1)], {
    hovermode: "x",
    yaxis: axis({ tickformat: ".0%", range: [0, top] }),
    shapes: changes.map((change) => upright(change.time)),
  });
}

// A sample is a time, the RTF since the one before, and the lag.
export function drawSpeed(element, now, { speed }, column) {
  const samples = speed.filter((sample) => sample[column] != null);
  const [x, y] = [0, column].map((index) => samples.map((sample) => sample[index]));
  const isRtf = column === 1;
  const hovertext = x.map((time, n) => `${clock(time)}: ${fixed(y[n], 3, isRtf ? "" : " s")}`);
  const mode = x.length > 1 ? "lines" : "markers";
  const line = { x, y, mode, line: { color: colour("good"), width: 2 }, hoverinfo: "text", hovertext };
  const label = { text: "real time", xref: "paper", x: 1, y: 1, yanchor: "bottom", showarrow: false };
  return plot(element, [line], [0, Math.max(now.committed, x.at(-1) ?? 1)], {
    height: 140,
    hovermode: "x",
    yaxis: axis({ range: [0, 1.25 * Math.max(isRtf ? 1 : 0.1, ...y)], ticksuffix: isRtf ? "" : " s" }),
    shapes: isRtf ? [rule({ xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1 }, "dash")] : [],
    annotations: isRtf ? [label] : [],
  });
}
