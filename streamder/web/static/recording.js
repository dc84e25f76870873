// A recording, with one system or several in the same pictures.
import { colourOf, drawDelays, drawDer, drawSpeed, legend } from "./curves.js";
import { card, h, inUse, link, show } from "./dom.js";
import { clock, GLOSSARY, key, PARTS, stateOf } from "./format.js";
import { groupsOf } from "./lanes.js";
import { Player } from "./player.js";
import { chart, colour, purge } from "./plot.js";
import { keyOf } from "./sources.js";
import { details, headline, worst } from "./tables.js";
import { Timeline } from "./timeline.js";

const FOLLOWED = 60; // seconds on the timeline while it follows
const AT_FIRST = 4; // systems, until the user picks
const FRESH_FOR = { history: 1500, analysis: 10_000, runs: 10_000 }; // ms, while a stream is live
const CHARTS = {
  so_far: "DER from the start",
  recent: "DER over 60 s, at its worst",
  rtf: "RTF over 60 s, at its peaks",
  latency: "Latency, at its peaks",
  lag: "Lag, at its peaks",
  delays: "DER against delay",
};

export class RecordingView {
  fetched = new Map(); // by stream and run: each part, with the snapshot that it goes with
  systems = [];

  constructor(root, source, recording) {
    Object.assign(this, { source, recording });
    for (const name of ["title", "heads", "controls", "remarks", "worst", "details"]) this[name] = h(`div.${name}`);
    this.timeline = new Timeline(
      (span, over) => this.pan(span, over),
      (time) => this.hasAudio && this.player.play(Math.max(time, 0)),
    );
    const onTime = (time) => this.timeline.moveCursor(time);
    this.player = new Player(source, recording, onTime, () => this.drawControls());
    this.lanes = card("Timeline", [this.timeline.element, this.remarks, this.player.element], this.controls);
    this.charts = Object.fromEntries(Object.entries(CHARTS).map(([name, title]) => [name, chart(title)]));
    this.cards = Object.entries(CHARTS).map(([name, title]) => card(title, [this.charts[name], h("div.legend")]));
    for (const each of this.cards) each.hidden = true;
    this.worstCard = card("Worst stretches", this.worst);
    const charts = h("div.columns", {}, this.cards);
    const glossary = h("p.note", {}, GLOSSARY);
    root.replaceChildren(this.title, this.heads, this.lanes, this.worstCard, charts, this.details, glossary);
    this.worst.onclick = ({ target }) => {
      const stretch = target.closest("a")?.dataset;
      if (!stretch) return;
      this.lanes.scrollIntoView({ block: "start" });
      if (this.hasAudio) this.player.play(Number(stretch.start), Number(stretch.end));
    };
    document.title = `${recording} · streamder`;
  }

  draw(query) {
    const all = [...this.source.streams.values()].filter((s) => s.recording === this.recording);
    all.sort((a, b) => a.system.localeCompare(b.system));
    const picked = all.filter((s) => query.system.includes(s.system));
    [this.query, this.chosen] = [query, query.system.length ? picked : all.slice(0, AT_FIRST)];
    const missing = !this.chosen.length && h("a", { href: "#/" }, "No such stream. See them all");
    show(this.title, h("h1", {}, this.recording), all.length > 1 && this.picker(all), missing);
    const heads = this.chosen.map((now) => headline(now, this.source));
    show(this.heads, heads);
    for (const part of [this.lanes, this.worstCard, this.details, ...(missing ? this.cards : [])]) {
      part.hidden = Boolean(missing);
    }
    if (missing) return;
    this.worstCard.hidden = !this.chosen.some((now) => now.settings.reference);
    this.drawControls();
    this.refresh();
  }

  picker(all) {
    const names = this.chosen.map((s) => s.system);
    const button = ({ system }) => {
      const at = names.indexOf(system);
      const others = at < 0 ? [...names, system] : names.filter((name) => name !== system);
      const href = link("stream", { ...this.query, system: others.length ? others : names });
      const style = `--colour: ${at < 0 ? "var(--line)" : colourOf(at)}`;
      return h("a.button", { href, "aria-current": at >= 0 }, h("span.key", { style }, system));
    };
    return h("nav.buttons", { "aria-label": "Systems" }, all.map(button));
  }

  get hasAudio() {
    return this.systems.some(({ history }) => history.audio);
  }

  get moving() {
    return this.chosen.some((now) => !["finished", "failed"].includes(stateOf(now)));
  }

  get committed() {
    return Math.max(1, ...this.chosen.map((now) => now.committed));
  }

  // A live timeline has some room for the turns that are not yet committed.
  get limit() {
    const reached = Math.max(this.committed, ...this.chosen.map((now) => now.watermark ?? 0));
    return this.moving ? Math.max(reached + FOLLOWED / 10, FOLLOWED) : this.committed;
  }

  get pinned() {
    return Number(this.query.to) > Number(this.query.from);
  }

  get span() {
    if (this.pinned) return this.inside([Number(this.query.from), Number(this.query.to)]);
    const end = Math.max(this.committed + FOLLOWED / 10, FOLLOWED);
    return this.moving ? [end - FOLLOWED, end] : [0, this.committed];
  }

  inside([start, end]) {
    const length = Math.min(Math.max(end - start, 1), this.limit);
    const first = Math.min(Math.max(start, 0), this.limit - length);
    return [first, first + length];
  }

  linkTo(start, end) {
    const [from, to] = this.inside([start, end]).map((time) => time.toFixed(2));
    return link("stream", { ...this.query, from, to });
  }

  pan(span, over) {
    if (over && span) location.replace(this.linkTo(...span));
    else this.drawLanes(span ? this.inside(span) : this.span);
  }

  drawControls() {
    const [start, end] = this.span;
    const half = (end - start) / 2;
    const button = (text, href, more) => h("a.button", { href, ...more }, text);
    const unpinned = link("stream", { ...this.query, from: null, to: null });
    const listen = h("button", { type: "button" }, this.player.playing ? "■ Stop" : "▶ Play");
    const buttons = [
      button("←", this.linkTo(start - half, end - half), { "aria-label": "Earlier" }),
      button("→", this.linkTo(start + half, end + half), { "aria-label": "Later" }),
      button("+", this.linkTo(start + half / 2, end - half / 2), { "aria-label": "Zoom in" }),
      button("−", this.linkTo(start - half, end + half), { "aria-label": "Zoom out" }),
      this.moving && button("Whole", this.linkTo(0, this.committed)),
      button(this.moving ? "Follow live" : "Whole", unpinned, { "aria-current": !this.pinned }),
      this.hasAudio && listen,
    ];
    show(this.controls, h("nav.buttons", {}, buttons));
    this.controls.onclick = ({ target }) =>
      target.closest("button") && (this.player.playing ? this.player.stop() : this.player.play(start, end));

    const kept = Math.max(0, ...this.systems.map(({ history }) => history.since));
    const faults = [
      this.fault && `This could not be updated, so it may be out of date: ${this.fault}`,
      start < kept && `The turns before ${clock(kept)} have left the history.`,
      this.player.fault,
    ];
    const hints = [
      "Drag to pan.",
      this.hasAudio && "Click to listen.",
      this.systems.some(({ timeline }) => !timeline.exact) && "Errors are summed in bins: zoom in to see each.",
    ];
    show(
      this.remarks,
      faults.map((fault) => fault && h("p.bad", { role: "alert" }, fault)),
      h("p.note", {}, h("span.key.unscored", {}, "Not scored. "), hints.filter(Boolean).join(" ")),
    );
    this.timeline.element.classList.toggle("stale", Boolean(this.fault));
  }

  // One part of a stream. It is fetched again if the stream has changed, and the part has had its time.
  async part(now, name, span) {
    const id = `${keyOf(now)} ${now.run} ${name}`;
    const old = this.fetched.get(id);
    const young = !now.finished && Date.now() - old?.at < FRESH_FOR[name];
    if (old && `${old.span}` === `${span}` && (old.now === now || young)) return old.value;
    const value = await this.source.get(name, now, span && { start: span[0], end: span[1] });
    this.fetched.set(id, { now, span, value, at: Date.now() });
    return value;
  }

  async refresh() {
    const { chosen, span } = this;
    if (this.busy || this.timeline.dragging || this.source.stale) return;
    const load = async (now) => {
      const names = ["timeline", "history", "analysis", "runs"];
      const parts = await Promise.all(names.map((name) => this.part(now, name, name === "timeline" ? span : null)));
      return { now, ...Object.fromEntries(names.map((name, index) => [name, parts[index]])) };
    };
    this.busy = true;
    const before = this.systems;
    try {
      [this.systems, this.fault] = [await Promise.all(chosen.map(load)), null];
    } catch (error) {
      this.fault = error.message;
    }
    this.busy = false;
    if (this.closed || !this.chosen.length) return;
    this.drawControls();
    if (this.fault || this.timeline.dragging) return;

    const look = `${colour("ink")} ${this.lanes.clientWidth}`;
    const changed = (name) =>
      look !== this.look ||
      before.length !== this.systems.length ||
      this.systems.some((system, index) => system[name] !== before[index][name]);
    if (changed("timeline") || `${span}` !== `${this.timeline.span}`) this.drawLanes(span);
    if (changed("history") || changed("analysis")) this.drawCharts();
    if (changed("history") || changed("analysis") || changed("runs")) show(this.details, this.systems.map(details));
    const stretches = worst(this.systems, (start, end) => this.linkTo(start - 2, end + 2));
    if (!inUse(this.worst) || !this.moving || !before.length) show(this.worst, stretches);
    this.look = look;
    const asked = (streams) => streams.map(keyOf).join();
    if (asked(chosen) !== asked(this.chosen) || (`${span}` !== `${this.span}` && !(this.moving && !this.pinned))) {
      this.refresh();
    }
  }

  drawLanes(span) {
    this.timeline.draw(groupsOf(this.systems, span), span);
  }

  drawCharts() {
    const { systems, charts, committed } = this;
    const sampled = (column) => systems.some(({ history }) => history.speed.some((sample) => sample[column] != null));
    const scored = systems.some(({ history }) => history.so_far.some((point) => point[2]));
    const delayed = systems.map(({ now, analysis }) => ({ system: now.system, at_delay: analysis.at_delay }));
    const drawings = {
      so_far: scored && (() => drawDer(charts.so_far, systems, "so_far", committed)),
      recent: scored && (() => drawDer(charts.recent, systems, "recent", committed)),
      rtf: sampled(1) && (() => drawSpeed(charts.rtf, systems, 1, committed)),
      latency: sampled(3) && (() => drawSpeed(charts.latency, systems, 3, committed)),
      lag: sampled(2) && (() => drawSpeed(charts.lag, systems, 2, committed)),
      delays: delayed.some(({ at_delay }) => at_delay.length) && (() => drawDelays(charts.delays, delayed)),
    };
    for (const [index, draw] of Object.values(drawings).entries()) this.cards[index].hidden = !draw;
    for (const [index, draw] of Object.values(drawings).entries()) {
      const stacked = index < 2 && systems.length === 1;
      const keys = stacked ? Object.keys(PARTS).map(key) : legend(systems.map(({ now }) => now.system));
      const changes = stacked && systems[0].now.mapping_changes.length && h("span", {}, "◇ Mapping change");
      show(
        this.cards[index].querySelector(":scope > .legend"),
        keys,
        index < 2 && h("span", {}, "▲ Off the scale"),
        changes,
      );
      if (draw) draw();
    }
  }

  close() {
    this.closed = true;
    this.player.stop();
    Object.values(this.charts).forEach(purge);
  }
}
