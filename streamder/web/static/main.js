import { h, show } from "./dom.js";
import { Overview } from "./overview.js";
import { chartsFrom } from "./plot.js";
import { RecordingView } from "./recording.js";
import { Report, Server } from "./sources.js";

const ids = ["report", "status", "login", "refusal", "view"];
const [embedded, status, login, refusal, root] = ids.map((id) => document.getElementById(id));
const source = embedded ? new Report(JSON.parse(embedded.textContent)) : new Server();
let view;
let overviewScroll = 0;

function draw() {
  const [text, kind] = source.status;
  show(status, h(`span.state.${kind}`, {}, text));
  login.hidden = !source.locked;
  refusal.textContent = source.refused ? "That token was refused." : "";
  root.hidden = Boolean(source.locked || (source.live && !source.ready));
  root.classList.toggle("stale", Boolean(source.stale));
  if (root.hidden) return;

  const [path, search] = location.hash.slice(2).split("?");
  const given = new URLSearchParams(search);
  const query = { ...Object.fromEntries(given), system: given.getAll("system") };
  const View = path === "stream" ? RecordingView : Overview;
  const arriving = !(view instanceof View) || (View === RecordingView && view.recording !== query.recording);
  if (arriving) {
    if (view instanceof Overview) overviewScroll = scrollY;
    view?.close();
    view = new View(root, source, query.recording);
  }
  view.draw(query);
  if (arriving) scrollTo(0, View === Overview ? overviewScroll : 0);
}

chartsFrom(source);
history.scrollRestoration = "manual";
login.onsubmit = (event) => {
  event.preventDefault();
  source.logIn(login.querySelector("input").value);
};
addEventListener("hashchange", draw);
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
if (source.live) setInterval(() => document.hidden || draw(), 400);
draw();
