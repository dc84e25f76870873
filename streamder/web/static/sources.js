// Where streams come from: a server, or the data inside a report. Both look the same to the views.

export const keyOf = ({ recording, system }) => JSON.stringify([recording, system]);
const PING_EVERY = 2000;
const STALE_AFTER = 7000;

function unpacked(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

export class Report {
  status = ["Report", "finished"];
  notBegun = [];

  constructor({ streams, standings, remarks, summary, audio }) {
    Object.assign(this, { standings, remarks, summary, audio: new Map(audio) });
    this.streams = new Map(streams.map((snapshot, index) => [keyOf(snapshot), { ...snapshot, index }]));
  }

  async get(part, { index, recording }) {
    this.parts ??= unpacked("parts").json();
    const found = (await this.parts)[index][part] ?? [];
    return part === "history" ? { ...found, audio: this.audio.has(recording) } : found;
  }

  async chartCode() {
    return URL.createObjectURL(new Blob([await unpacked("charts").blob()], { type: "text/javascript" }));
  }

  // The address of some audio that has the span, and the time at which that audio begins.
  async clip(recording) {
    return [this.audio.get(recording), 0];
  }
}

export class Server {
  live = true;
  streams = new Map();
  notBegun = [];
  status = ["Connecting…", "finished"];
  time = 0; // the server's, when it last said

  constructor() {
    this.token = sessionStorage.getItem("token");
    // A new tab gets the token from an open one, so it is never stored for longer than they are open.
    this.tabs = new BroadcastChannel("token");
    this.tabs.onmessage = ({ data }) => {
      if (data && (this.locked || !this.token)) this.logIn(data);
      else if (!data && this.token && this.ready && !this.locked) this.tabs.postMessage(this.token);
    };
    if (!this.token) this.tabs.postMessage(null);
    this.connect();
    setInterval(() => this.check(), PING_EVERY);
  }

  logIn(token) {
    this.token = token.trim();
    sessionStorage.setItem("token", this.token);
    this.refused = false;
    this.connect();
  }

  async request(path, query = {}) {
    // A header cannot hold other characters, and nor can a token.
    const headers = /^[!-~]+$/.test(this.token ?? "") ? { Authorization: `Bearer ${this.token}` } : {};
    const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers });
    if (!response.ok) throw new Error((await response.text()).trim() || `status ${response.status}`);
    return response;
  }

  async get(part, { recording, system }, span = {}) {
    return (await this.request(part, { recording, system, ...span })).json();
  }

  async chartCode() {
    return "static/plotly.min.js";
  }

  async clip(recording, start, end) {
    const sound = await (await this.request("audio", { recording, start, end })).blob();
    URL.revokeObjectURL(this.lastClip);
    this.lastClip = URL.createObjectURL(sound);
    return [this.lastClip, start];
  }

  async connect() {
    const attempt = {};
    this.attempt = attempt;
    const access = await this.request("access").then(
      (response) => response.json(),
      () => null,
    );
    if (this.attempt !== attempt || this.socket) return;
    if (!access) return this.lost();
    this.locked = !access.granted;
    this.refused = this.locked && Boolean(this.token);
    if (this.locked) {
      this.status = ["Token needed", "waiting"];
      return;
    }
    const hex = Array.from(this.token ?? "", (c) => c.charCodeAt(0).toString(16)).join("");
    const address = new URL("feed", location.href.replace(/^http/, "ws"));
    this.socket = new WebSocket(address, hex ? ["streamder", `bearer.${hex}`] : []);
    this.socket.onopen = () => {
      [this.fresh, this.heard] = [new Map(), Date.now()];
      this.check();
    };
    this.socket.onmessage = ({ data }) => this.hear(JSON.parse(data));
    this.socket.onclose = () => this.lost();
  }

  // A page cannot see the protocol's pings, so it sends its own.
  async check() {
    if (this.locked && !this.socket) return this.connect();
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    if (Date.now() - this.heard > STALE_AFTER && !document.hidden) return this.lost();
    this.socket.send("ping");
    const status = await this.get("status", {}).catch(() => null);
    if (status) [this.time, this.notBegun] = [status.time, status.not_begun];
  }

  hear(message) {
    this.heard = Date.now();
    if (message.type === "pong") {
      // The first comes behind every stream's present state.
      [this.streams, this.ready, this.stale, this.status] = [this.fresh, true, false, ["Connected", "live"]];
    } else if (message.type === "deleted") this.fresh.delete(keyOf(message));
    else this.fresh.set(keyOf(message), message);
  }

  lost() {
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
    const since = this.heard ? `Stale since ${new Date(this.heard).toLocaleTimeString()}` : "No server";
    [this.socket, this.locked, this.stale, this.status] = [null, false, true, [`${since}, reconnecting…`, "waiting"]];
    setTimeout(() => this.connect(), 1000);
  }
}
