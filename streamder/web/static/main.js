import { h, show } from "./dom.js";
import { Overview } from "./overview.js";
import { Report, Server } from "./sources.js";
import { RecordingView } from "./stream.js";

const [embedded, status, login, root] = ["report", "status", "login", "view"].map((id) => document.getElementById(id));
const source = embedded ? new Report(JSON.parse(embedded.textContent)) : new Server();
let view;

function draw() {
  const [text, kind] = source.status;
  show(status, h(`span.state.${kind}`, {}, text));
  login.hidden = !source.locked;
  root.hidden = source.locked || (source.live && !source.ready);
  root.classList.toggle("stale", Boolean(source.stale));
  if (root.hidden) return;

  const [path, search] = location.hash.slice(2).split("?");
  const query = Object.fromEntries(new URLSearchParams(search));
  const View = path === "stream" ? RecordingView : Overview;
  if (!(view instanceof View)) {
    view?.close?.();
    view = new View(root, source);
    scrollTo(0, 0);
  }
  view.draw(query);
}

login.onsubmit = (event) => {
  event.preventDefault();
  source.logIn(login.querySelector("input").value);
};
addEventListener("hashchange", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
if (source.live) setInterval(() => document.hidden || draw(), 400);
draw();
