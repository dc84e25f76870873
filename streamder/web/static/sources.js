// Where streams come from: a server, or the data inside a report. Both look the same to the views.

export const keyOf = ({ recording, system }) => JSON.stringify([recording, system]);
const PING_EVERY = 2000;
const STALE_AFTER = 7000;

export class Report {
  status = ["Report", "finished"];

  constructor({ streams, standings }) {
    this.standings = standings;
    this.parts = new Map(streams.map((stream) => [keyOf(stream.snapshot), stream]));
    this.streams = new Map(streams.map(({ snapshot }) => [keyOf(snapshot), snapshot]));
  }

  async get(part, stream) {
    return this.parts.get(keyOf(stream))[part];
  }
}

export class Server {
  live = true;
  streams = new Map();
  status = ["Connecting…", "finished"];

  constructor() {
    this.token = sessionStorage.getItem("token");
    this.connect();
    // A page cannot see the protocol's pings, so it sends its own.
    setInterval(() => {
      if (this.socket?.readyState !== WebSocket.OPEN) return;
      if (Date.now() - this.heard > STALE_AFTER && !document.hidden) this.lost();
      else this.socket.send("ping");
    }, PING_EVERY);
  }

  logIn(token) {
    this.token = token;
    sessionStorage.setItem("token", token);
    this.connect();
  }

  async request(path, query = {}) {
    const headers = this.token ? { Authorization: `Bearer ${this.token}` } : {};
    const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  get(part, { recording, system }, span = {}) {
    return this.request(part, { recording, system, ...span });
  }

  async connect() {
    try {
      this.locked = !(await this.request("access")).granted;
    } catch {
      return this.lost();
    }
    if (this.locked) {
      this.status = [this.token ? "That token was refused" : "Token needed", "waiting"];
      return;
    }
    const hex = Array.from(this.token ?? "", (c) => c.charCodeAt(0).toString(16)).join("");
    const address = new URL("feed", location.href.replace(/^http/, "ws"));
    this.socket = new WebSocket(address, hex ? ["streamder", `bearer.${hex}`] : []);
    this.socket.onopen = () => {
      [this.fresh, this.heard] = [new Map(), Date.now()];
      this.socket.send("ping");
    };
    this.socket.onmessage = ({ data }) => this.hear(JSON.parse(data));
    this.socket.onclose = () => this.lost();
  }

  hear(message) {
    this.heard = Date.now();
    if (message.type === "pong") {
      // The first comes behind every stream's present state.
      [this.streams, this.ready, this.stale, this.status] = [this.fresh, true, false, ["Connected", "live"]];
    } else if (message.type === "deleted") this.fresh.delete(keyOf(message));
    else {
      const before = this.streams.get(keyOf(message));
      const moving = before ? before.committed !== message.committed : this.fresh === this.streams;
      this.fresh.set(keyOf(message), { ...message, moved: moving ? this.heard : (before?.moved ?? 0) });
    }
  }

  lost() {
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
    const since = this.heard ? `Stale since ${new Date(this.heard).toLocaleTimeString()}` : "No server";
    [this.socket, this.stale, this.status] = [null, true, [`${since}, reconnecting…`, "waiting"]];
    setTimeout(() => this.connect(), 1000);
  }
}
