// The charts. Each takes several systems, as { now, history }, and draws them on the same axes.
import { h } from "./dom.js";
import { clock, ENOUGH_SPEECH, fixed, PARTS, percent, significant } from "./format.js";
import { axis, colour, PALETTE, plain, plot, rule, timeAxis } from "./plot.js";

const HIGHEST_DER = 1.5; // that may set an axis

export const colourOf = (index) => PALETTE[index % PALETTE.length];
export const legend = (names) =>
  names.map((name, index) => h("span.key", { style: `--colour: ${colourOf(index)}` }, name));

const line = (x, y, hovertext, color, more) => ({
  x,
  y,
  mode: x.length > 1 ? "lines" : "markers",
  line: { color, width: 2 },
  marker: { color },
  hoverinfo: "text",
  hovertext,
  ...more,
});
const marks = (points, y, symbol, color) => ({
  x: points.map(([x]) => x),
  y: points.map(() => y),
  mode: "markers",
  marker: { symbol, size: 9, color },
  cliponaxis: false,
  hoverinfo: "text",
  hovertext: points.map(([, text]) => text),
});

// With no rate where there is no speech, or where time is not scored.
function rated({ now, history }, curve) {
  return history[curve].map(([start, end, total, ...errors]) => {
    const left = curve === "recent" && history.unscored.some(([first, last]) => first < end && end <= last);
    const rates = errors.map((seconds) => (total && !left ? seconds / total : null));
    const der = rates[0] == null ? null : rates.reduce((a, b) => a + b);
    const parts = Object.values(PARTS).map((name, index) => `${name} ${percent(rates[index])}`);
    const about = [plain(now.system), `${clock(start)} to ${clock(end)}: DER ${percent(der)}`];
    const text = [...about, `of ${total.toFixed(1)} s of speech`, ...parts].join("<br>");
    return { end, rates, der, text, typical: der != null && der <= HIGHEST_DER && total >= ENOUGH_SPEECH };
  });
}

export function drawDer(element, systems, curve, end) {
  const curves = systems.map((system) => rated(system, curve));
  const points = curves.flat().filter((point) => point.der != null);
  const typical = points.filter((point) => point.typical);
  const setting = (typical.length ? typical : points.slice(-1)).map((point) => point.der);
  const top = 1.12 * Math.max(0.05, ...setting, ...curves.map((own) => (curve === "so_far" && own.at(-1)?.der) || 0));
  const alone = systems.length === 1;
  const traces = curves.flatMap((own, index) => {
    const [x, color] = [own.map((point) => point.end), alone ? colour("ink") : colourOf(index)];
    const areas = Object.keys(alone ? PARTS : {}).map((part, which) => ({
      x,
      y: own.map((point) => point.rates[which] ?? 0),
      stackgroup: "der",
      mode: "none",
      fillcolor: colour(part),
      hoverinfo: "skip",
    }));
    const [y, texts] = [own.map((point) => point.der), own.map((point) => point.text)];
    const outliers = own.filter((point) => point.der > top).map((point) => [point.end, point.text]);
    const outline = line(x, y, texts, color, { line: { color, width: alone ? 1 : 2 } });
    return [...areas, outline, marks(outliers, top, "triangle-up", color)];
  });
  const changes = mappingChanges(alone ? systems[0].now : { mapping_changes: [] });
  const texts = changes.map(([time, each]) => [time, [clock(time), ...each.map(plain)].join("<br>")]);
  const grey = systems[0].history.unscored.map(([x0, x1]) => ({
    type: "rect",
    ...{ x0, x1, yref: "paper", y0: 0, y1: 1 },
    fillcolor: colour("unscored"),
    line: { width: 0 },
  }));
  return plot(element, [...traces, marks(texts, 0.94 * top, "diamond-open", colour("ink"))], {
    xaxis: timeAxis(element, [0, end]),
    yaxis: axis({ tickformat: top < 0.1 ? ".1%" : ".0%", range: [0, top] }),
    shapes: grey,
  });
}

// Each time at which the mapping changed, with all that changed then.
export function mappingChanges({ mapping_changes }) {
  const times = [...new Set(mapping_changes.map((change) => change.time))];
  const said = (c) => `${c.speaker} was ${c.old}, and is now ${c.new ?? "unmapped"}`;
  return times.map((time) => [time, mapping_changes.filter((change) => change.time === time).map(said)]);
}

// A sample is a time, and the highest recent RTF, lag and latency since the one before.
export function drawSpeed(element, systems, column, end) {
  const isRtf = column === 1;
  const traces = systems.map(({ now, history }, index) => {
    const samples = history.speed.filter((sample) => sample[column] != null);
    const [x, y] = [0, column].map((at) => samples.map((sample) => sample[at]));
    const shown = y.map((value) => (isRtf ? significant(value) : fixed(value, 2, " s")));
    const texts = x.map((time, n) => `${plain(now.system)}<br>about ${clock(time)}: up to ${shown[n]}`);
    return line(x, y, texts, colourOf(index));
  });
  const label = { text: "real time", xref: "paper", x: 1, y: 1, yanchor: "bottom", showarrow: false };
  const top = 1.25 * Math.max(isRtf ? 1 : 0.1, ...traces.flatMap((trace) => trace.y));
  return plot(element, traces, {
    xaxis: timeAxis(element, [0, Math.max(end, ...traces.map((trace) => trace.x.at(-1) ?? 0))]),
    yaxis: axis({ range: [0, top], ticksuffix: isRtf ? "" : " s" }),
    shapes: isRtf ? [rule({ xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1 }, "dash")] : [],
    annotations: isRtf ? [label] : [],
  });
}

const inSeconds = (text) => axis({ rangemode: "tozero", ticksuffix: " s", ticklabelstandoff: 6, title: { text } });

// Each system is { system, at_delay }.
export function drawDelays(element, systems) {
  const traces = systems.map(({ system, at_delay }, index) => {
    const [x, y] = ["delay", "der"].map((name) => at_delay.map((score) => score[name]));
    const texts = x.map((delay, n) => `${plain(system)}<br>after ${delay} s: DER ${percent(y[n], 2)}`);
    return line(x, y, texts, colourOf(index), { mode: "lines+markers" });
  });
  const yaxis = axis({ tickformat: ".0%", rangemode: "tozero" });
  return plot(element, traces, { xaxis: inSeconds("Delay before the labels are read"), yaxis });
}

export function drawTradeOff(element, standings) {
  const point = (s) => [s.latency_percentiles.p50, s.der];
  const front = standings.filter((s) => s.unbeaten).map(point);
  front.sort((a, b) => a[0] - b[0]);
  const [x, y] = [0, 1].map((at) => front.map((each) => each[at]));
  const steps = { x, y, mode: "lines", line: { color: colour("soft"), dash: "dot", shape: "hv" }, hoverinfo: "skip" };
  const points = standings.map((s, index) => {
    const text = `${plain(s.system)}<br>DER ${percent(s.der, 2)}, latency ${fixed(point(s)[0], 2, " s")}`;
    const marker = { color: colourOf(index), size: 12, symbol: s.unbeaten ? "circle" : "circle-open" };
    return line([point(s)[0]], [s.der], [text], null, { marker });
  });
  return plot(element, [steps, ...points], {
    xaxis: inSeconds("Median latency. Filled points are unbeaten"),
    yaxis: axis({ tickformat: ".1%" }),
  });
}
