import { drawDer, drawSpeed } from "./curves.js";
import { h, link, show } from "./dom.js";
import { badge, key, PARTS } from "./format.js";
import { colour } from "./plot.js";
import { keyOf } from "./sources.js";
import { headline, matrix, recall, worst } from "./tables.js";
import { drawTimeline } from "./timeline.js";

const FOLLOWED = 60; // seconds on the timeline while it follows
const HISTORY_EVERY = 1500; // ms

// One system on a recording or, with no system in the address, all of them side by side.
export class RecordingView {
  panels = [];

  constructor(root, source) {
    [this.source, this.title, this.columns] = [source, h("div.bar.title"), h("div.columns")];
    root.replaceChildren(this.title, this.columns);
  }

  draw(query) {
    const all = [...this.source.streams.values()].filter((s) => s.recording === query.recording);
    all.sort((a, b) => a.system.localeCompare(b.system));
    const chosen = all.filter((s) => !query.system || s.system === query.system);
    const tab = (system, text) =>
      h("a.button", { href: link("stream", { ...query, system }), "aria-current": system === query.system }, text);
    const tabs =
      all.length > 1 &&
      h(
        "nav.buttons",
        {},
        tab(undefined, "Side by side"),
        all.map((s) => tab(s.system, s.system)),
      );
    show(
      this.title,
      h("h1", {}, query.recording),
      tabs,
      !chosen.length && h("a", { href: "#/" }, "No such stream. See all streams"),
    );
    document.title = `${query.recording} · streamder`;

    const keys = chosen.map((s) => keyOf(s) + s.run).join();
    if (this.keys !== keys) {
      this.close();
      this.keys = keys;
      this.panels = chosen.map(() => new Panel(this.source));
      this.columns.replaceChildren(...this.panels.map((panel) => panel.element));
    }
    for (const [index, now] of chosen.entries()) this.panels[index].draw(now, query);
  }

  close() {
    for (const panel of this.panels) panel.close();
  }
}

class Panel {
  constructor(source) {
    this.source = source;
    for (const name of ["head", "controls", "worst", "recall", "matrix"]) this[name] = h(`div.${name}`);
    const chart = (label) => h("div", { role: "img", "aria-label": label });
    const charts = { lanes: "Timeline", cumulative: "DER so far", recent: "Recent DER", rtf: "RTF", lag: "Lag" };
    this.charts = Object.fromEntries(Object.entries(charts).map(([name, label]) => [name, chart(label)]));
    const card = (title, body, aside) => h("section.card", {}, h("div.bar", {}, h("h2", {}, title), aside), body);
    const legend = () =>
      h("div.legend", {}, Object.keys(PARTS).map(key), source.live && h("span", {}, "▼ Mapping change"));
    const hint = h("p.note", {}, h("span.key.unscored", {}, "Collars and other unscored time. Drag to pan."));
    this.speed = [card("Real-time factor", this.charts.rtf), card("Lag", this.charts.lag)];
    this.scores = [
      card("DER so far", this.charts.cumulative, legend()),
      card("Last 60 s", this.charts.recent, legend()),
      card("Worst stretches", this.worst),
      card("Speakers", this.recall),
      card("Shared time", this.matrix),
    ];
    this.timeline = card("Timeline", [this.charts.lanes, hint], this.controls);
    const rows = [[this.timeline], this.scores.slice(0, 2), this.speed, this.scores.slice(2, 4), this.scores.slice(4)];
    this.element = h(
      "div",
      {},
      h("section.card", {}, this.head),
      rows.map((row) => h("div.columns", {}, row)),
    );
    this.worst.onclick = (event) => event.target.closest("a") && this.timeline.scrollIntoView({ block: "center" });
    this.charts.lanes.onpointerdown = () => {
      this.dragging = true;
      addEventListener(
        "pointerup",
        () => {
          this.dragging = false;
        },
        { once: true },
      );
    };
  }

  draw(now, query) {
    [this.now, this.query] = [now, query];
    const title = h("div.bar", {}, h("h2", {}, now.system), this.source.live && badge(now));
    show(this.head, title, headline(now, this.source.live));
    show(this.controls, this.buttons());
    this.refresh();
  }

  get pinned() {
    return Number(this.query.to) > Number(this.query.from);
  }

  get span() {
    if (this.pinned) return [Number(this.query.from), Number(this.query.to)];
    const { committed, finished } = this.now;
    const end = finished ? Math.max(committed, 1) : Math.max(committed + FOLLOWED / 10, FOLLOWED);
    return [finished ? 0 : end - FOLLOWED, end];
  }

  linkTo(start, end) {
    const from = Math.max(start, 0);
    return link("stream", { ...this.query, from: from.toFixed(2), to: (from + Math.max(end - start, 1)).toFixed(2) });
  }

  buttons() {
    const [start, end] = this.span;
    const half = (end - start) / 2;
    const button = (text, href, more) => h("a.button", { href, ...more }, text);
    const unpinned = link("stream", { ...this.query, from: null, to: null });
    return h(
      "nav.buttons",
      {},
      button("←", this.linkTo(start - half, end - half), { "aria-label": "Earlier" }),
      button("→", this.linkTo(start + half, end + half), { "aria-label": "Later" }),
      button("+", this.linkTo(start + half / 2, end - half / 2), { "aria-label": "Zoom in" }),
      button("−", this.linkTo(start - half, end + half), { "aria-label": "Zoom out" }),
      !this.now.finished && button("Whole", this.linkTo(0, this.now.committed)),
      button(this.now.finished ? "Whole" : "Follow live", unpinned, { "aria-current": !this.pinned }),
    );
  }

  // Fetches and draws what has changed, one request at a time.
  async refresh() {
    const { now, span, source, charts } = this;
    const look = `${colour("ink")} ${this.element.clientWidth}`;
    const due = this.historyOf !== now && (now.finished || !(Date.now() - this.historyAt < HISTORY_EVERY));
    const same = this.drawn?.now === now && this.drawn.as === `${span} ${look}`;
    if (this.busy || this.dragging || source.stale || (same && !due)) return;
    this.busy = true;
    const parts = [
      due ? source.get("history", now) : this.history,
      source.get("timeline", now, { start: span[0], end: span[1] }),
    ];
    // If the server has gone, the status line says so, and the next draw tries again.
    const [history, timeline] = await Promise.all(parts).catch(() => []);
    this.busy = false;
    if (!timeline || this.closed || this.dragging) return;

    if (due || this.drawn.look !== look) this.drawHistory(now, history);
    if (due) [this.history, this.historyOf, this.historyAt] = [history, now, Date.now()];
    show(
      this.worst,
      worst(history, (start, end) => this.linkTo(start, end)),
    );
    await drawTimeline(charts.lanes, now, history, timeline, span);
    if (!this.drawn) {
      charts.lanes.on("plotly_relayout", ({ "xaxis.range[0]": start, "xaxis.range[1]": end }) => {
        if (start != null && end != null) location.replace(this.linkTo(start, end));
      });
    }
    this.drawn = { now, look, as: `${span} ${look}` };
    if (`${this.span}` !== `${span}` && this.pinned) this.refresh();
  }

  drawHistory(now, history) {
    const { charts } = this;
    for (const card of this.scores) card.hidden = !now.settings.reference;
    for (const [index, card] of this.speed.entries())
      card.hidden = !history.speed.some((sample) => sample[index + 1] != null);
    drawDer(charts.cumulative, now, history, false);
    drawDer(charts.recent, now, history, true);
    drawSpeed(charts.rtf, now, history, 1);
    drawSpeed(charts.lag, now, history, 2);
    show(this.recall, recall(history));
    show(this.matrix, matrix(history));
  }

  close() {
    this.closed = true;
    for (const chart of Object.values(this.charts)) Plotly.purge(chart);
  }
}
