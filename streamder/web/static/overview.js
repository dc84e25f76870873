import { blocks } from "./blocks.js";
import { drawDelays, drawTradeOff, legend } from "./curves.js";
import { card, groupBy, h, inUse, link, show, table } from "./dom.js";
import * as format from "./format.js";
import { ago, badge, clock, fixed, needsAttention, rtf, STATES, stateOf, urgency } from "./format.js";
import { chart, colour, purge } from "./plot.js";
import { pools, SCORE, titled } from "./pools.js";
import { keyOf } from "./sources.js";

const PAGE = 100;
const LISTED = 8; // of what needs attention, and of what has not begun
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const open = ({ recording }, text, system) => h("a", { href: link("stream", { recording, system }) }, text);
const system = (s) => [open(s, s.system, s.system), s.other_reference && h("span.note", {}, " (another reference)")];
const column = (id, name, kind, value, cell) => ({ id, name, kind, value, cell: (s) => cell(value(s), s) });

function columnsFor(source, streams) {
  const latency = (s) => (s.finished ? s.latency_percentiles?.p50 : s.latency);
  const speed = (s) => (s.finished ? s.rtf : s.recent.rtf);
  const timed = (value) => streams.some((s) => value(s) != null);
  const seconds = (value) => fixed(value, 1, " s");
  const plain = (name) => (s) => s[name];
  const recent = (s) => s.recent.der;
  return [
    column("recording", "Recording", ".text", plain("recording"), (name, s) => open(s, name)),
    column("system", "System", ".text", plain("system"), (_, s) => system(s)),
    source.live && column("state", "State", ".text", urgency, (_, s) => badge(s)),
    ...SCORE,
    source.live && column("recent", "Last 60 s", ".wide", recent, (_, s) => format.recentDer(s.recent)),
    timed(speed) && column("rtf", source.live ? "RTF now" : "RTF", ".wide", speed, rtf),
    timed(latency) && column("latency", "Latency", ".wide", latency, seconds),
    column("at", "Scored to", ".wide", format.scoredTo, (time) => clock(time)),
    source.live && column("heard", "Last heard", ".wide", plain("heard"), (time) => ago(time, source.time)),
  ].filter(Boolean);
}

// A word with a capital must match as it is. A state matches only whole.
function matches(s, word, live) {
  const names = `${s.recording} ${s.system}`;
  const inNames = (word === word.toLowerCase() ? names.toLowerCase() : names).includes(word);
  return inNames || (live && word === stateOf(s));
}

export class Overview {
  order = [];

  constructor(root, source) {
    this.source = source;
    const placeholder = source.live ? "Filter by name or state" : "Filter by name";
    this.filter = h("input", { type: "search", placeholder, "aria-label": "Filter" });
    this.filter.oninput = () => location.replace(link("", { ...this.query, filter: this.filter.value, page: null }));
    [this.top, this.count, this.list] = [h("div"), h("h2"), h("div", { id: "streams" })];
    this.card = h("section.card", {}, h("div.bar", {}, this.count, this.filter), this.list);
    this.timed = source.standings?.filter((s) => s.latency_percentiles) ?? [];
    this.charts = [chart("DER against latency"), chart("DER against delay")];
    const names = this.timed.map((s) => s.system);
    const charts = this.charts.map((each) =>
      card(each.getAttribute("aria-label"), [each, h("div.legend", {}, legend(names))]),
    );
    const printed = source.summary && card("Results", h("div", { id: "summary" }, this.summary()));
    const parts = [this.top, this.timed.length && h("div.columns", {}, charts), printed, this.card];
    root.replaceChildren(...parts.filter(Boolean), h("p.note", {}, format.GLOSSARY));
    document.title = "streamder";
  }

  draw(query) {
    const { source } = this;
    const moved = location.hash !== this.address;
    [this.query, this.address] = [query, location.hash];
    if (moved && this.filter.value !== (query.filter ?? "")) this.filter.value = query.filter ?? "";
    const all = [...source.streams.values()];
    const words = (query.filter ?? "").split(/\s+/);
    const streams = all.filter((s) => words.every((word) => matches(s, word, source.live)));
    const unit = source.live ? "Streams" : "Recordings";
    this.card.hidden = !all.length;
    show(
      this.top,
      source.remarks?.length && h("section.card.alert", { id: "notices" }, blocks(source.remarks)),
      source.live && h("div", {}, this.attention(all), this.notBegun()),
      streams.length ? pools(streams, query, unit) : !all.length && !source.notBegun.length && welcome(source),
    );
    const shown = streams.length < all.length ? `${streams.length} of ${all.length}` : all.length;
    const title = source.live || source.standings.length < 2 ? unit : "Recordings × systems";
    show(this.count, h("span", {}, `${title}: ${shown} `), source.live && h("span.note", {}, this.states(streams)));
    show(this.list, this.streams(streams, query, !moved && inUse(this.list)));
    if (this.timed.length && this.look !== colour("ink")) {
      this.look = colour("ink");
      drawTradeOff(this.charts[0], this.timed);
      drawDelays(this.charts[1], this.timed);
    }
  }

  summary() {
    const links = new Map();
    for (const s of this.source.streams.values()) {
      links.set(s.recording, s).set(`${s.system} on ${s.recording}`, s);
    }
    return blocks(this.source.summary, (text) => (links.has(text) ? open(links.get(text), text) : text));
  }

  attention(all) {
    const troubled = all.filter(needsAttention);
    troubled.sort((a, b) => urgency(a) - urgency(b) || b.health.since - a.health.since);
    const columns = [
      { title: "State", kind: ".text", cell: badge },
      { title: "Stream", kind: ".text", cell: (s) => open(s, `${s.system} on ${s.recording}`, s.system) },
      {
        title: "Since",
        kind: ".text",
        cell: ({ health }) => `${format.when(health.since)}, ${ago(health.since, this.source.time)}`,
      },
      { title: "", kind: ".prose.wide", cell: symptom },
    ];
    const more = troubled.length > LISTED && h("a.button", { href: link("", { sort: "state" }) }, "Sort all by state");
    const title = h("div.bar", {}, h("h2", {}, `Needs attention: ${troubled.length}`), more);
    const listed = table(columns, troubled.slice(0, LISTED));
    return troubled.length && h("section.card.alert", { id: "attention" }, title, listed);
  }

  notBegun() {
    const { notBegun, time } = this.source;
    const columns = [
      { title: "Recording", kind: ".text", cell: (row) => row.recording },
      { title: "System", kind: ".text", cell: (row) => row.system ?? "no run yet" },
      { title: "", kind: ".text", cell: (row) => row.since && `connected ${ago(row.since, time)}, no turn yet` },
    ];
    const listed = h("div", { id: "not-begun" }, table(columns, notBegun.slice(0, LISTED)));
    return notBegun.length && card(`Not begun: ${notBegun.length}`, listed);
  }

  states(streams) {
    const groups = groupBy(streams, stateOf);
    return Object.keys(STATES)
      .filter((state) => groups.has(state))
      .map((state) => [
        " · ",
        h("a", { href: link("", { filter: state }) }, `${groups.get(state).length} ${STATES[state]}`),
      ]);
  }

  // While `still`, rows keep their places, so that none moves from under the pointer or the focus.
  streams(streams, query, still) {
    const columns = columnsFor(this.source, streams);
    const by = columns.find(({ id }) => id && id === query.sort) ?? columns[0];
    const sign = query.order === "down" ? -1 : 1;
    const places = new Map(still ? this.order.map((key, place) => [key, place]) : []);
    const place = (s) => (still ? (places.get(keyOf(s)) ?? places.size) : 0);
    const rows = streams.map((s) => [s, place(s), by.value(s)]);
    rows.sort(([a, here, x], [b, there, y]) => {
      const order =
        x == null || y == null ? (x == null) - (y == null) : sign * (typeof x === "string" ? byName(x, y) : x - y);
      return here - there || order || byName(a.recording, b.recording) || byName(a.system, b.system);
    });
    const sorted = rows.map(([s]) => s);
    this.order = sorted.map(keyOf);

    const sortable = columns.map(titled).map((column) => {
      if (!column.id) return column;
      const chosen = column.id === by.id;
      const down = chosen ? sign > 0 : !column.kind?.startsWith(".text");
      const href = link("", { ...query, sort: column.id, order: down ? "down" : null, page: null });
      const sort = chosen ? { "aria-sort": sign > 0 ? "ascending" : "descending" } : {};
      return { ...column, sort, title: h("a", { href }, column.title, chosen && (sign > 0 ? " ↑" : " ↓")) };
    });
    const pages = Math.max(Math.ceil(sorted.length / PAGE), 1);
    const page = Math.min(Math.max(Number.parseInt(query.page, 10) || 1, 1), pages);
    const turn = (to, text) =>
      to >= 1 && to <= pages && h("a.button", { href: link("", { ...query, page: to }) }, text);
    const pager = h(
      "div.bar",
      pages > 1 ? {} : { hidden: "" },
      h("span.note", {}, `Page ${page} of ${pages}`),
      h("nav.buttons", {}, turn(page - 1, "Previous"), turn(page + 1, "Next")),
    );
    return [pager, table(sortable, sorted.slice((page - 1) * PAGE, page * PAGE))];
  }

  close() {
    this.charts.forEach(purge);
  }
}

function symptom(s) {
  return {
    gone: `Its connection closed at ${clock(s.watermark)} of the audio.`,
    failed: s.failure,
    behind: `RTF ${format.significant(s.recent.rtf)} in the last minute, latency ${fixed(s.latency, 1, " s")}.`,
    waiting: `The system has reached ${clock(s.watermark)}, and the score ${clock(s.committed)}.`,
  }[stateOf(s)];
}

function welcome({ token }) {
  const url = `${location.protocol.replace("http", "ws")}//${location.host}`;
  const python = `import streamder

with streamder.connect("${url}", recording="first", system="mine") as live:
    live.reference.add("A", 0.0, 4.0)
    live.hypothesis.add("x", 0.5, 4.0)`;
  return h(
    "section.card",
    {},
    h("h1", {}, "No streams yet"),
    token && h("p", {}, "First set STREAMDER_TOKEN, where you will send from, to the server's token for writing."),
    h("p", {}, "Send a first turn from Python, and it appears here:"),
    h("pre", { tabindex: 0 }, python),
    h("p", {}, "Or play files that you have:"),
    h("pre", { tabindex: 0 }, `streamder replay -r reference.rttm -s system.rttm --url ${url} --speed 10`),
  );
}
