// The parts of a stream's view that are text.
import { h, table } from "./dom.js";
import { clock, fixed, key, meter, PARTS, percent, rtf, settingsOf, speakerName } from "./format.js";

const MOST_SPEAKERS = 40;

export function headline(now, live) {
  const tiles = [
    ["DER", percent(now.der, 2)],
    ...Object.keys(PARTS).map((part) => [key(part), percent(now[`${part}_rate`])]),
    live && ["Last 60 s", percent(now.recent.der)],
    now.rtf != null && ["RTF", rtf(now.rtf)],
    now.lag != null && ["Lag", fixed(now.lag, 1, " s")],
    now.revisions && ["First pass", percent(now.first_pass.der)],
  ];
  const facts = [
    `${clock(now.total)} of speech, scored to ${clock(now.committed)}`,
    settingsOf(now),
    live && now.late && `${now.late} late turns`,
    now.refused && `${now.refused} changes refused as too late`,
    now.relabelled && `${fixed(now.relabelled, 1)} s relabelled`,
    ...now.notices,
  ];
  return [
    h(
      "dl.tiles",
      {},
      tiles.filter(Boolean).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
    ),
    h("p.note", {}, facts.filter(Boolean).join(" · ")),
  ];
}

export function worst({ worst: stretches }, linkTo) {
  if (!stretches.length) return h("p.note", {}, "No errors so far.");
  const when = ({ start, end }) => h("a", { href: linkTo(start, end) }, `${clock(start)} to ${clock(end)}`);
  const columns = [
    { title: "When", kind: ".text", cell: when },
    { title: "Mostly", kind: ".text", cell: (stretch) => key(stretch.kind) },
    { title: "Speaker", kind: ".text", cell: (stretch) => speakerName(stretch.who) },
    { title: "Error", cell: (stretch) => fixed(stretch.error, 1, " s") },
  ];
  return table(columns, stretches);
}

const busiest = (speakers) => speakers.toSorted((a, b) => b[1].seconds - a[1].seconds).slice(0, MOST_SPEAKERS);

function scope({ speakers, since }) {
  const limits = [
    speakers.length > MOST_SPEAKERS && `the ${MOST_SPEAKERS} who talk most`,
    since > 0 && `from ${clock(since)} on`,
  ];
  return limits.some(Boolean) && h("p.note", {}, `Only ${limits.filter(Boolean).join(", ")}.`);
}

export function recall(history) {
  const columns = [
    { title: "Speaker", kind: ".text", cell: ([name]) => name },
    { title: "Mapped to", kind: ".text", cell: ([, s]) => s.label ?? "–" },
    { title: "Speech", cell: ([, s]) => clock(s.seconds) },
    { title: "Recall", kind: ".strong", cell: ([, s]) => percent(s.recall) },
    { title: "", kind: ".wide", cell: ([, s]) => meter([["live", s.recall]]) },
    { title: "Precision", kind: ".wide", cell: ([, s]) => percent(s.precision) },
  ];
  return [table(columns, busiest(history.speakers)), scope(history)];
}

export function matrix(history) {
  const speakers = busiest(history.speakers);
  const shared = new Map(history.shared.map(([speaker, row]) => [speaker, new Map(row)]));
  const mapped = speakers.map(([, s]) => s.label).filter((label) => label != null);
  const labels = [...new Set([...mapped, ...history.shared.flatMap(([, row]) => row.map(([label]) => label))])];
  const cell =
    (label) =>
    ([name, speaker]) => {
      const seconds = shared.get(name)?.get(label);
      const shade = `background: color-mix(in srgb, var(--good) ${(45 * seconds) / speaker.seconds}%, transparent)`;
      return seconds
        ? h(speaker.label === label ? "div.cell.strong" : "div.cell", { style: shade }, fixed(seconds, 1))
        : "";
    };
  const columns = labels.slice(0, MOST_SPEAKERS).map((label) => ({ title: label, kind: ".tight", cell: cell(label) }));
  const note = h(
    "p.note",
    {},
    "Seconds that reference (rows) and hypothesis speakers talk together. Mapped pairs are bold.",
  );
  return [table([{ title: "", kind: ".text", cell: ([name]) => name }, ...columns], speakers), note, scope(history)];
}
