// What every chart shares. plotly is large, so it is fetched only when a chart is first drawn.
import { h } from "./dom.js";
import { clock } from "./format.js";

const TICKS = [0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
// After Paul Tol's colour-blind-safe schemes, less those that mean an error here.
export const PALETTE = ["#44aa99", "#8877dd", "#999933", "#aa4499", "#338844", "#77aadd", "#cc6677", "#bb8855"];

let source;
let loading;

export function chartsFrom(given) {
  source = given;
}

async function load() {
  const script = h("script", { src: await source.chartCode() });
  return new Promise((resolve) => {
    script.onload = () => resolve(true);
    script.onerror = () => {
      loading = null;
      resolve(false);
    };
    document.head.append(script);
  });
}

export const chart = (label) => h("div.chart", { role: "img", "aria-label": label });
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const purge = (element) => globalThis.Plotly?.purge(element);

// plotly reads some HTML in any text that it is given.
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const rule = (where, dash = "dot") => ({
  type: "line",
  line: { color: colour("soft"), width: 1, dash },
  ...where,
});
export const axis = (more) => ({
  gridcolor: "rgba(136, 136, 136, 0.25)",
  zeroline: false,
  fixedrange: true,
  automargin: true,
  ...more,
});

// Round times within a span, each with its label, for so many pixels.
export function ticks([start, end], pixels) {
  const wanted = (end - start) / Math.max(pixels / 110, 3);
  const step = TICKS.find((seconds) => seconds >= wanted) ?? Math.ceil(wanted / 86400) * 86400;
  const found = [];
  for (let n = Math.ceil(start / step); n * step <= end; n++) found.push([n * step, clock(n * step, step < 1 ? 1 : 0)]);
  return found;
}

export function timeAxis(element, range) {
  const found = ticks(range, element.clientWidth);
  return axis({
    range,
    ticklabelstandoff: 6,
    tickvals: found.map(([time]) => time),
    ticktext: found.map(([, text]) => text),
  });
}

export async function plot(element, traces, layout) {
  loading ??= load();
  const loaded = await loading;
  element.classList.toggle("unloaded", !loaded);
  if (!loaded || !element.isConnected) return;
  const common = {
    margin: { l: 44, r: 12, t: 12, b: 28 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: "system-ui, sans-serif", size: 12, color: colour("soft") },
    hoverlabel: { bgcolor: colour("card"), font: { color: colour("ink") } },
    showlegend: false,
    dragmode: false,
  };
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
  await Plotly.react(element, traces, { ...common, ...layout }, config);
}

// plotly cannot draw again in time for the paper, so its drawings are scaled instead.
addEventListener("beforeprint", () => {
  for (const layer of document.querySelectorAll(".main-svg")) {
    layer.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  for (const layer of document.querySelectorAll(".main-svg")) layer.removeAttribute("viewBox");
});
