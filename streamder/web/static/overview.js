import { h, link, show, table } from "./dom.js";
import { badge, clock, fixed, key, meter, PARTS, percent, rtf, settingsOf, stateOf } from "./format.js";

const PAGE = 100;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const rate = (score, part) => (score.total ? score[part] / score.total : null);
const sum = (values) => values.reduce((a, b) => a + b, 0);

const SCORE = [
  { id: "der", name: "DER", kind: ".strong", value: (s) => s.der, cell: (s) => percent(s.der, 2) },
  { name: "", kind: ".wide", cell: (s) => meter(Object.keys(PARTS).map((part) => [part, rate(s, part) ?? 0])) },
  ...Object.keys(PARTS).map((part) => ({
    id: part,
    name: PARTS[part],
    kind: ".wide",
    value: (s) => rate(s, part),
    cell: (s) => percent(rate(s, part)),
  })),
];
const STREAM = [
  { id: "recording", name: "Recording", kind: ".text", value: (s) => s.recording, cell: (s) => open(s, s.recording) },
  { id: "system", name: "System", kind: ".text", value: (s) => s.system, cell: system },
  ...SCORE,
  { id: "at", name: "Scored to", kind: ".wide", value: (s) => s.committed, cell: (s) => clock(s.committed) },
];
const LIVE = [
  { id: "recent", name: "Last 60 s", kind: ".wide", value: (s) => s.recent.der, cell: (s) => percent(s.recent.der) },
  { id: "rtf", name: "RTF", value: (s) => s.rtf, cell: (s) => rtf(s.rtf) },
  { id: "lag", name: "Lag", kind: ".wide", value: (s) => s.lag, cell: (s) => fixed(s.lag, 1, " s") },
  { id: "state", name: "State", kind: ".text.brief", value: stateOf, cell: badge },
];

const open = ({ recording }, text, system) =>
  h("a", { href: link("stream", { recording, system }), title: text }, text);

function system(s) {
  return [open(s, s.system, s.system), s.other_reference && h("span.note", {}, " (another reference)")];
}

const titled = (column) => ({ ...column, title: column.id in PARTS ? key(column.id) : column.name });

export class Overview {
  constructor(root, source) {
    this.source = source;
    this.filter = h("input", { type: "search", placeholder: "Filter by name or state", "aria-label": "Filter" });
    this.filter.oninput = () => location.replace(link("", { ...this.query, filter: this.filter.value, page: null }));
    [this.top, this.count, this.list] = [h("div"), h("h2"), h("div", { id: "streams" })];
    this.card = h("section.card", {}, h("div.bar", {}, this.count, this.filter), this.list);
    root.replaceChildren(this.top, this.card);
    document.title = "streamder";
  }

  draw(query) {
    this.query = query;
    if (document.activeElement !== this.filter) this.filter.value = query.filter ?? "";
    const all = [...this.source.streams.values()];
    const words = (query.filter ?? "").toLowerCase().split(/\s+/);
    const streams = all.filter((s) =>
      words.every((w) => `${s.recording} ${s.system} ${stateOf(s)}`.toLowerCase().includes(w)),
    );
    this.card.hidden = !all.length;
    show(this.top, all.length ? this.systems(streams, all) : welcome());
    const shown = streams.length < all.length ? `${streams.length} of ${all.length}` : all.length;
    show(this.count, h("span", {}, `Streams: ${shown} `), this.source.live && h("span.note", {}, health(streams)));
    show(this.list, this.streams(streams, query));
  }

  // Seconds pool only under the same settings and references, and a failed run has no part in them.
  systems(streams, all) {
    const sound = streams.filter((s) => !s.failed);
    const groups = [...Map.groupBy(sound, (s) => JSON.stringify([s.system, settingsOf(s)])).values()];
    const standings = new Map(streams.length === all.length ? this.source.standings?.map((s) => [s.system, s]) : []);
    const pools = groups.map((group) => {
      const pool = Object.fromEntries(["total", ...Object.keys(PARTS)].map((p) => [p, sum(group.map((s) => s[p]))]));
      const rtfs = group.map((s) => s.rtf).filter((value) => value != null);
      const der = pool.total ? (pool.miss + pool.false_alarm + pool.confusion) / pool.total : null;
      const standing = standings.get(group[0].system);
      return { ...pool, der, group, standing, rtf: rtfs.length ? sum(rtfs) / rtfs.length : standing?.rtf };
    });
    pools.sort((a, b) => (a.der ?? Infinity) - (b.der ?? Infinity));
    const settings = [...new Set(pools.map((pool) => settingsOf(pool.group[0])))];
    const columns = [
      { name: "System", kind: ".text", cell: (pool) => pool.group[0].system },
      ...SCORE,
      { name: "Mean RTF", cell: (pool) => rtf(pool.rtf) },
      { name: "Streams", kind: ".wide", cell: (pool) => String(pool.group.length) },
      standings.size && {
        name: "95% interval",
        cell: (pool) => pool.standing.interval?.map((v) => percent(v)).join(" to ") ?? "–",
      },
      standings.size > 1 && { name: "p against best", cell: (pool) => fixed(pool.standing.p_value, 4) },
      settings.length > 1 && { name: "Settings", kind: ".prose", cell: (pool) => settingsOf(pool.group[0]) },
    ];
    const note = settings.length === 1 && h("p.note", {}, settings[0]);
    const pooled = table(columns.filter(Boolean).map(titled), pools.slice(0, PAGE));
    return h("section.card", { id: "systems" }, h("h2", {}, "Systems, pooled"), pooled, note);
  }

  streams(streams, query) {
    const columns = this.source.live ? [...STREAM, ...LIVE] : STREAM;
    const by = columns.find(({ id }) => id && id === query.sort) ?? STREAM[0];
    const sign = query.order === "down" ? -1 : 1;
    streams.sort((a, b) => {
      const [x, y] = [by.value(a), by.value(b)];
      const order =
        x == null || y == null ? (x == null) - (y == null) : sign * (typeof x === "string" ? byName(x, y) : x - y);
      return order || byName(a.recording, b.recording) || byName(a.system, b.system);
    });
    const sortable = columns.map(titled).map((column) => {
      if (!column.id) return column;
      const chosen = column.id === by.id;
      const down = chosen ? sign > 0 : !column.kind?.startsWith(".text");
      const href = link("", { ...query, sort: column.id, order: down ? "down" : null, page: null });
      const sort = chosen ? { "aria-sort": sign > 0 ? "ascending" : "descending" } : {};
      return { ...column, sort, title: h("a", { href }, column.title, chosen && (sign > 0 ? " ↑" : " ↓")) };
    });
    const pages = Math.max(Math.ceil(streams.length / PAGE), 1);
    const page = Math.min(Math.max(Number.parseInt(query.page, 10) || 1, 1), pages);
    const turn = (to, text) =>
      to >= 1 && to <= pages && h("a.button", { href: link("", { ...query, page: to }) }, text);
    const pager = h(
      "div.bar",
      {},
      h("span.note", {}, `Page ${page} of ${pages}`),
      h("nav.buttons", {}, turn(page - 1, "Previous"), turn(page + 1, "Next")),
    );
    return [pages > 1 && pager, table(sortable, streams.slice((page - 1) * PAGE, page * PAGE))];
  }
}

function health(streams) {
  const states = [...Map.groupBy(streams, stateOf)].map(([state, group]) => `${group.length} ${state}`).sort();
  const slow = streams.filter((s) => s.rtf > 1).length;
  return [...states, slow && `${slow} slower than real time`].filter(Boolean).join(" · ");
}

function welcome() {
  const url = `${location.protocol.replace("http", "ws")}//${location.host}`;
  const python = `import streamder

with streamder.connect("${url}", recording="first", system="mine") as live:
    live.reference.add("A", 0.0, 4.0)
    live.hypothesis.add("x", 0.5, 4.0)`;
  return h(
    "section.card",
    {},
    h("h1", {}, "No streams yet"),
    h("p", {}, "Send a first turn from Python, and it appears here:"),
    h("pre", { tabindex: 0 }, python),
    h("p", {}, "Or play files that you have:"),
    h("pre", { tabindex: 0 }, `streamder replay -r reference.rttm -s system.rttm --url ${url} --speed 10`),
  );
}
