// The parts of a stream's view that are text.
import { blocks } from "./blocks.js";
import { mappingChanges } from "./curves.js";
import { card, h, table } from "./dom.js";
import * as format from "./format.js";
import { ago, clock, fixed, key, meter, PARTS, percent, rtf, when } from "./format.js";

const MOST_SPEAKERS = 40;
const MOST_STRETCHES = 8;

function tiles(now, live) {
  const running = live && !now.finished;
  const latency = now.latency_percentiles;
  const scores = [
    ["DER", percent(now.der, 2)],
    ...Object.keys(PARTS).map((part) => [key(part), percent(now[`${part}_rate`])]),
    running && ["Last 60 s", format.recentDer(now.recent)],
    now.revisions && ["First pass", percent(now.first_pass.der)],
    now.jer != null && ["JER", percent(now.jer)],
  ];
  const speakers = [
    ["Speakers", fixed(now.speaker_count, 0)],
    ["Speaker changes", fixed(now.speaker_changes, 0)],
  ];
  return [
    ...(now.settings.reference ? scores : []),
    latency &&
      (running ? ["Latency now", fixed(now.latency, 1, " s")] : ["Median latency", fixed(latency.p50, 1, " s")]),
    running && now.recent.rtf != null && ["RTF now", rtf(now.recent.rtf)],
    now.rtf != null && [running ? "RTF overall" : "RTF", rtf(now.rtf)],
    running && now.lag != null && ["Lag", fixed(now.lag, 1, " s")],
    ...(now.settings.reference ? [] : speakers),
  ].filter(Boolean);
}

export function headline(now, { live, time }) {
  const latency = now.latency_percentiles;
  const facts = [
    now.settings.reference
      ? `${clock(now.total)} of speech, scored to ${clock(format.scoredTo(now))}`
      : `heard to ${clock(now.committed)}`,
    format.settingsOf(now),
    latency && `latency p95 ${fixed(latency.p95, 1, " s")}`,
    now.late && `${now.late} late turns`,
    now.refused && `${now.refused} changes refused as too late`,
    now.relabelled && `${fixed(now.relabelled, 1)} s relabelled`,
    live && !now.finished && `system heard ${ago(now.heard, time)}`,
    live && !now.finished && now.settings.reference && `reference heard ${ago(now.reference_heard, time)}`,
    format.tagsOf(now) && `tags: ${format.tagsOf(now)}`,
  ];
  const since = format.needsAttention(now) && h("span.note", {}, ` since ${when(now.health.since)}`);
  const figures = tiles(now, live).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h(
    "section.card",
    {},
    h("div.bar", {}, h("h2", {}, now.system), live && h("div", {}, format.badge(now), since)),
    now.notices.map((notice) => h("p.notice", {}, notice)),
    h("dl.tiles", {}, figures),
    h("p.note", {}, facts.filter(Boolean).join(" · ")),
  );
}

export function worst(systems, linkTo) {
  const stretches = systems.flatMap(({ now, history }) =>
    history.worst.map((each) => ({ ...each, system: now.system })),
  );
  if (!stretches.length) return h("p.note", {}, "No errors.");
  stretches.sort((a, b) => b.seconds - a.seconds);
  const span = ({ start, end }) =>
    h(
      "a",
      { href: linkTo(start, end), "data-start": start, "data-end": end },
      `${clock(start, 1)} to ${clock(end, 1)}`,
    );
  const columns = [
    { title: "When", kind: ".text", cell: span },
    systems.length > 1 && { title: "System", kind: ".text", cell: (stretch) => stretch.system },
    { title: "Mostly", kind: ".text.wide", cell: (stretch) => key(stretch.kind) },
    { title: "Who", kind: ".text", cell: (stretch) => stretch.who },
    { title: "Error", cell: (stretch) => fixed(stretch.seconds, 1, " s") },
  ];
  return table(columns, stretches.slice(0, MOST_STRETCHES));
}

export function details({ now, history, analysis, runs }, _, systems) {
  const titled = (title, body) => card(systems.length > 1 ? `${title}: ${now.system}` : title, body);
  const changes = mappingChanges(now);
  const earlier = runs.filter((run) => run.system === now.system && run.replaced);
  const scored = history.speakers.length > 0;
  return h(
    "div.columns",
    {},
    scored &&
      titled("Why it errs", h("div.explanation", {}, blocks(analysis.explanation), scope({ since: history.since }))),
    scored && titled("Speakers", h("div.recall", {}, recall(history))),
    scored && titled("Shared time", h("div.matrix", {}, matrix(history))),
    changes.length && titled("Mapping changes", changeList(changes, now)),
    earlier.length && titled("Earlier runs", h("div.runs", {}, runList(earlier))),
  );
}

function changeList(changes, { mapping_changes, mapping_change_count }) {
  const columns = [
    { title: "At", kind: ".text", cell: ([time]) => clock(time) },
    { title: "Change", kind: ".text", cell: ([, each]) => each.join("; ") },
  ];
  const some = mapping_change_count > mapping_changes.length;
  return [
    table(columns, changes.reverse()),
    some && h("p.note", {}, `The last ${mapping_changes.length} of ${mapping_change_count}.`),
  ];
}

function runList(runs) {
  const ending = (run) => (run.failed ? "failed" : run.finished ? "finished" : "unfinished");
  const columns = [
    { title: "Began", kind: ".text", cell: (run) => h("span", { title: `run ${run.run}` }, when(run.began)) },
    { title: "Replaced when", kind: ".text", cell: ending },
    { title: "Tags", kind: ".text", cell: format.tagsOf },
    { title: "Scored to", cell: (run) => clock(format.scoredTo(run)) },
    { title: "DER", kind: ".strong", cell: (run) => percent(run.der, 2) },
  ];
  const newestFirst = runs.sort((a, b) => b.began - a.began);
  return table(columns, newestFirst);
}

const busiest = (speakers) => [...speakers].sort((a, b) => b[1].seconds - a[1].seconds).slice(0, MOST_SPEAKERS);

function scope({ speakers = [], since }) {
  const limits = [
    speakers.length > MOST_SPEAKERS && `the ${MOST_SPEAKERS} who talk most`,
    since > 0 && `from ${clock(since)} on`,
  ];
  return limits.some(Boolean) && h("p.note", {}, `Only ${limits.filter(Boolean).join(", ")}.`);
}

function recall(history) {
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

function matrix(history) {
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
