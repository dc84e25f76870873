import { clock, PARTS, speakerName } from "./format.js";
import { axis, colour, plain, plot, upright } from "./plot.js";

// After Paul Tol's colour-blind-safe schemes, less those that mean an error here.
const SPEAKERS = ["#44aa99", "#8877dd", "#999933", "#aa4499", "#338844", "#77aadd", "#cc6677", "#bb8855"];
const MOST_LANES = 80;
const ALWAYS_SHOWN = 6; // with no more speakers than this, silent ones keep their lanes
const LANE = 17;

const short = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// Each reference speaker, with their mapped hypothesis speaker beneath in the same colour. Then the unmapped.
function speakerLanes(history, timeline, visible) {
  const [reference, hypothesis] = [timeline.reference, timeline.hypothesis].map(
    (side) => new Map(side.map(([speaker, spans]) => [speaker, spans.filter(visible)])),
  );
  const partners = new Map(Object.entries(timeline.mapping).map(([heard, speaker]) => [speaker, heard]));
  const speakers = [...new Set([...history.speakers.map(([speaker]) => speaker), ...reference.keys()])];
  const lanes = speakers.flatMap((speaker, index) => {
    const color = SPEAKERS[index % SPEAKERS.length];
    const pair = [{ side: "ref", name: speaker, spans: reference.get(speaker) ?? [], color }];
    if (partners.has(speaker)) {
      const name = partners.get(speaker);
      pair.push({ side: "hyp", name, spans: hypothesis.get(name) ?? [], color: `${color}99`, follows: true });
      hypothesis.delete(name);
    }
    return speakers.length <= ALWAYS_SHOWN || pair.some((lane) => lane.spans.length) ? pair : [];
  });
  const unmapped = [...hypothesis].filter(([, spans]) => spans.length);
  return [
    ...lanes,
    ...unmapped.map(([name, spans]) => ({ side: "hyp", name: speakerName(name), spans, color: "#88888899" })),
  ];
}

function blame([, , , reference = [], hypothesis = []]) {
  const sides = [
    ["ref", reference],
    ["hyp", hypothesis],
  ].filter(([, names]) => names.length);
  return sides.map(([side, names]) => `<br>${side} ${plain(names.map(speakerName).join(", "))}`).join("");
}

export function drawTimeline(element, now, history, timeline, [start, end]) {
  const visible = (span) => span[1] > start && span[0] < end;
  const errors = Object.entries(now.settings.reference ? PARTS : {}).map(([part, name], index) => {
    const spans = timeline.errors.filter((error) => error[2] === part && visible(error));
    return { name, spans, color: colour(part), follows: index > 0 };
  });
  const speakers = speakerLanes(history, timeline, visible);
  const lanes = [...errors, ...speakers.slice(0, MOST_LANES)];
  let depth = -1;
  for (const lane of lanes) {
    depth += lane.follows ? 1 : 1.5;
    lane.y = depth;
    lane.title = lane.side ? `${lane.side} ${lane.name}` : lane.name;
  }
  const bottom = depth + 1;

  const bars = lanes.map(({ spans, color, title, y }) => ({
    x: spans.flatMap(([a, b]) => [a, (Math.max(a, start) + Math.min(b, end)) / 2, b, null]),
    y: spans.flatMap(() => [y, y, y, null]),
    mode: "lines",
    line: { color, width: LANE - 4, simplify: false },
    hoverinfo: "text",
    hovertext: spans.flatMap((span) =>
      Array(4).fill(`${plain(title)}<br>${clock(span[0], 1)} to ${clock(span[1], 1)}${blame(span)}`),
    ),
  }));
  const hidden = timeline.unscored.filter(
    (span) => visible(span) && span[1] - span[0] > (end - start) / element.clientWidth,
  );
  const unscored = {
    x: hidden.flatMap(([a, b]) => [a, a, b, b, null]),
    y: hidden.flatMap(() => [-1, bottom, bottom, -1, null]),
    mode: "none",
    fill: "toself",
    fillcolor: "#88888826",
    hoverinfo: "skip",
  };
  const note = (text, where) => ({ text, yref: "paper", y: 1, yanchor: "bottom", showarrow: false, ...where });
  const showsHorizon = !now.finished && visible([timeline.committed, timeline.committed]);
  const most = element.clientWidth < 500 ? 13 : 28;
  return plot(element, [unscored, ...bars], [start, end], {
    height: 50 + LANE * (bottom + 1),
    margin: { l: 10, r: 12, t: 20, b: 24 },
    dragmode: "pan",
    hovermode: "closest",
    xaxis: { fixedrange: false },
    yaxis: axis({
      range: [bottom, -0.5],
      showgrid: false,
      tickvals: lanes.map((lane) => lane.y),
      ticktext: lanes.map((lane) => `${plain(short(lane.title, most))} `),
    }),
    shapes: showsHorizon ? [upright(timeline.committed, "dash")] : [],
    annotations: [
      showsHorizon && note("committed", { x: timeline.committed, xanchor: "right" }),
      speakers.length > MOST_LANES && note("zoom in for more speakers", { xref: "paper", x: 0 }),
    ].filter(Boolean),
  });
}
