// Lanes on one time axis. Point at a bar to read it, drag to pan, and click to listen.
import { h, show, svg } from "./dom.js";
import { ticks } from "./plot.js";

const [LANE, HEADING, AXIS, LETTER] = [16, 24, 20, 6.6]; // pixels
const DRAG = 5; // pixels; less is a click

// Names in a family differ at their ends, so the middle goes.
function short(text, most) {
  const end = Math.ceil((most - 1) * 0.6);
  return text.length > most ? `${text.slice(0, most - 1 - end)}…${text.slice(-end)}` : text;
}

export class Timeline {
  rows = [];

  // `onPan` hears a span and whether the drag is over, and `onClick` a time.
  constructor(onPan, onClick) {
    Object.assign(this, { onPan, onClick });
    this.picture = svg("svg", { role: "img", "aria-label": "Timeline" });
    [this.tip, this.cursor] = [h("div.tip", { role: "tooltip", hidden: "" }), h("div.cursor", { hidden: "" })];
    this.element = h("div.timeline", {}, this.picture, this.cursor, this.tip);
    this.element.onpointerdown = (event) => {
      if (!event.button && this.span) this.held = { x: event.clientX, span: this.span };
    };
    this.element.onpointermove = (event) => this.move(event);
    this.element.onpointerup = (event) => this.release(event);
    this.element.onpointercancel = () => this.release();
    this.element.onpointerleave = (event) => {
      if (event.pointerType === "mouse") this.tip.hidden = true;
      if (!this.dragging) this.held = null;
    };
  }

  draw(groups, span) {
    [this.span, this.width] = [span, this.element.clientWidth];
    const longest = Math.max(0, ...groups.flatMap((group) => group.lanes.map((lane) => lane.name.length)));
    const letters = Math.min(longest, this.width < 500 ? 11 : 26);
    this.left = 10 + LETTER * letters;
    this.rows = [];
    let y = AXIS;
    const parts = groups.map((group) => {
      const top = y + HEADING;
      y = top + LANE * group.lanes.length;
      return this.group(group, top, y, letters);
    });
    const axis = ticks(span, this.width - this.left).map(([time, text]) => [
      svg("path.grid", { d: `M${this.x(time)} ${AXIS}V${y}` }),
      svg("text.tick", { x: Math.min(this.x(time), this.width - 3.5 * text.length), y: AXIS - 6 }, text),
    ]);
    this.picture.setAttribute("viewBox", `0 0 ${this.width} ${y + 2}`);
    this.picture.replaceChildren(...axis.flat(), ...parts);
  }

  group({ title, lanes, unscored, committed }, top, bottom, letters) {
    const rows = lanes.map((lane, index) => {
      const y = top + LANE * index;
      this.rows.push({ y, lane, title });
      const name = svg("text.name", { x: this.left - 6, y: y + LANE - 4 }, short(lane.name, letters));
      const bars = this.bars(lane.spans, y + LANE - 1.5, (span) => (LANE - 3) * (lane.height?.(span) ?? 1));
      return svg("g", { "data-lane": lane.name }, name, svg("path", { d: bars, style: `fill: ${lane.color}` }));
    });
    const horizon = committed != null && this.span[0] <= committed && committed <= this.span[1];
    return svg(
      "g",
      {},
      svg("text.heading", { x: 0, y: top - 6 }, short(title, Math.floor(this.width / 8))),
      rows,
      svg("path.unscored", { d: this.bars(unscored, bottom, () => bottom - top, 0) }),
      horizon && svg("path.horizon", { d: `M${this.x(committed)} ${top - 14}V${bottom}` }),
      horizon && svg("text.name", { x: this.x(committed) - 4, y: top - 6 }, "committed"),
    );
  }

  bars(spans, bottom, height, narrowest = 0.5) {
    const [start, end] = this.span;
    const bar = (span) => {
      const [left, right] = [Math.max(span[0], start), Math.min(span[1], end)].map((time) => this.x(time));
      const [width, high] = [Math.max(right - left, narrowest).toFixed(2), height(span)];
      return `M${left.toFixed(2)} ${bottom}h${width}v${-high}h-${width}z`;
    };
    return spans
      .filter((span) => span[1] > start && span[0] < end)
      .map(bar)
      .join("");
  }

  get perPixel() {
    return (this.span[1] - this.span[0]) / (this.width - this.left);
  }

  x(time) {
    return this.left + (time - this.span[0]) / this.perPixel;
  }

  place({ clientX, clientY }) {
    const box = this.element.getBoundingClientRect();
    const [x, y] = [clientX - box.left, clientY - box.top];
    return { x, y, time: this.span[0] + (x - this.left) * this.perPixel };
  }

  move(event) {
    if (!this.span) return;
    if (this.held && (this.dragging || Math.abs(event.clientX - this.held.x) > DRAG)) {
      this.element.setPointerCapture(event.pointerId);
      [this.dragging, this.tip.hidden] = [true, true];
      const shift = (this.held.x - event.clientX) * this.perPixel;
      const span = this.held.span.map((time) => time + shift);
      this.onPan(span, false);
    } else this.describe(this.place(event));
  }

  // With no event, the browser has taken the touch for scrolling.
  release(event) {
    const { held, dragging } = this;
    [this.held, this.dragging] = [null, false];
    if (dragging) this.onPan(event ? this.span : null, true);
    else if (held && event) {
      const place = this.place(event);
      this.describe(place);
      if (place.x >= this.left) this.onClick(place.time);
    }
  }

  describe({ x, y, time }) {
    const { lane, title } = this.rows.find((row) => row.y <= y && y < row.y + LANE) ?? {};
    const distance = (span) => Math.max(span[0] - time, time - span[1], 0);
    const near = (x >= this.left && lane?.spans.filter((span) => distance(span) <= 2 * this.perPixel)) || [];
    const [span] = near.sort((a, b) => distance(a) - distance(b));
    this.tip.hidden = !(span || (lane && x < this.left));
    if (this.tip.hidden) return;
    const lines = [`${title}: ${lane.name}`, lane.note, ...(span ? lane.describe(span) : [])].filter(Boolean);
    const texts = lines.map((line) => h("div", {}, line));
    show(this.tip, texts);
    const left = Math.max(Math.min(x + 12, this.width - this.tip.offsetWidth), 0);
    Object.assign(this.tip.style, { left: `${left}px`, top: `${y + 16}px` });
  }

  moveCursor(time) {
    this.cursor.hidden = time == null || !this.span || time < this.span[0] || time > this.span[1];
    if (!this.cursor.hidden) this.cursor.style.left = `${this.x(time)}px`;
  }
}
