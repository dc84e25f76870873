// What every chart shares.
import { clock } from "./format.js";

const TICKS = [0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// plotly reads some HTML in any text that it is given.
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const rule = (where, dash = "dot") => ({
  type: "line",
  line: { color: colour("soft"), width: 1, dash },
  ...where,
});
export const upright = (time, dash) => rule({ x0: time, x1: time, yref: "paper", y0: 0, y1: 1 }, dash);
export const axis = (more) => ({
  gridcolor: colour("line"),
  zeroline: false,
  fixedrange: true,
  automargin: true,
  ...more,
});

export function plot(element, traces, [start, end], { xaxis, ...layout }) {
  const wanted = (end - start) / Math.max(element.clientWidth / 110, 3);
  const step = TICKS.find((seconds) => seconds >= wanted) ?? Math.ceil(wanted / 86400) * 86400;
  const tickvals = [];
  for (let n = Math.ceil(Math.max(start, 0) / step); n * step <= end; n++) tickvals.push(n * step);
  const ticktext = tickvals.map((time) => clock(time, step < 1 ? 1 : 0));
  const common = {
    height: 200,
    margin: { l: 44, r: 12, t: 8, b: 28 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: "system-ui, sans-serif", size: 12, color: colour("soft") },
    hoverlabel: { bgcolor: colour("card"), font: { color: colour("ink") } },
    showlegend: false,
    dragmode: false,
    xaxis: axis({ range: [start, end], tickvals, ticktext, ticklabelstandoff: 6, ...xaxis }),
  };
  element.style.height = `${layout.height ?? common.height}px`;
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
  return Plotly.react(element, traces, { ...common, ...layout }, config);
}
