// What a timeline shows: the reference once, and each system's errors and speakers beneath it.
import { clock, PARTS, speakerName } from "./format.js";
import { PALETTE } from "./plot.js";

const MOST_LANES = 40; // of speakers, for the reference and for each system
const ALWAYS_SHOWN = 6; // with no more speakers than this, silent ones keep their lanes
const UNMAPPED = "#888888";

// A span that reaches an edge of what was fetched may go on beyond it.
function times([start, end], { span, committed }) {
  const from = start <= span[0] && start > 0 ? `${clock(span[0], 1)} or earlier` : clock(start, 1);
  return `${from} to ${end >= span[1] && span[1] < committed ? `${clock(span[1], 1)} or later` : clock(end, 1)}`;
}

function speakerLanes(side, timeline, [start, end], about) {
  const lanes = timeline[side].map(([speaker, spans]) => ({
    ...about(speaker),
    spans: spans.filter((span) => span[1] > start && span[0] < end),
    describe: (span) => [timeline.exact ? times(span, timeline) : `${times(span, timeline)}, with short pauses joined`],
  }));
  return lanes.sort((a, b) => a.place - b.place || a.name.localeCompare(b.name));
}

function trimmed(title, lanes, before = []) {
  const talking = lanes.filter((lane) => lanes.length <= ALWAYS_SHOWN || lane.spans.length);
  const more = talking.length > MOST_LANES ? " (zoom in for more speakers)" : "";
  return { title: title + more, lanes: [...before, ...talking.slice(0, MOST_LANES)] };
}

function blame(kind, reference, hypothesis) {
  const [spoken, heard] = [reference, hypothesis].map((names) => names.map(speakerName).join(" and "));
  if (kind === "confusion") return `${spoken} heard as ${heard}`;
  return kind === "miss" ? `${spoken} missed` : `${heard} heard wrongly`;
}

function errorLanes(timeline) {
  return Object.entries(PARTS).map(([part, name], index) => {
    const lane = { name, color: `var(--${part})` };
    if (timeline.exact) {
      const describe = (span) => [times(span, timeline), blame(...span.slice(2))];
      return { ...lane, spans: timeline.errors.filter((error) => error[2] === part), describe };
    }
    // Each bin is as high as that error fills it.
    const bins = timeline.sums.filter((bin) => bin[2 + index]);
    const height = (bin) => Math.min(Math.max(bin[2 + index] / (bin[1] - bin[0]), 0.08), 1);
    const describe = (bin) => [`a sum of ${bin[2 + index].toFixed(1)} s between ${clock(bin[0])} and ${clock(bin[1])}`];
    return { ...lane, spans: bins, height, describe };
  });
}

export function groupsOf(systems, span) {
  const scored = systems.filter(({ now }) => now.settings.reference);
  const names = scored.flatMap(({ history, timeline }) => [...history.speakers, ...timeline.reference]);
  const speakers = [...new Set(names.map(([name]) => name))];
  const styled = (speaker) => {
    const place = speakers.indexOf(speaker);
    return place < 0 ? { place: speakers.length, color: UNMAPPED } : { place, color: PALETTE[place % PALETTE.length] };
  };
  const reference = (title, { timeline, history }) => {
    const silent = history.speakers.filter(([name]) => !timeline.reference.some(([other]) => other === name));
    const all = { ...timeline, reference: [...timeline.reference, ...silent.map(([name]) => [name, []])] };
    const lanes = speakerLanes("reference", all, span, (name) => ({ name, ...styled(name) }));
    return { ...trimmed(title, lanes), unscored: timeline.unscored };
  };
  const furthest = (a, b) => (b.now.committed > a.now.committed ? b : a);
  const usual = scored.filter(({ now }) => !now.other_reference);
  return [
    usual.length && reference("Reference", usual.reduce(furthest)),
    ...systems.flatMap((system) => {
      const { now, timeline } = system;
      const mapping = new Map(Object.entries(timeline.mapping));
      const lanes = speakerLanes("hypothesis", timeline, span, (label) => ({
        name: speakerName(label),
        note: mapping.has(label) ? `mapped to ${mapping.get(label)}` : "unmapped",
        ...styled(mapping.get(label)),
      }));
      const own = trimmed(now.system, lanes, now.settings.reference ? errorLanes(timeline) : []);
      const limits = { unscored: timeline.unscored, committed: now.finished ? null : timeline.committed };
      return [now.other_reference && reference(`The reference of ${now.system}`, system), { ...own, ...limits }];
    }),
  ].filter(Boolean);
}
