import { h } from "./dom.js";

export const PARTS = { miss: "Miss", false_alarm: "False alarm", confusion: "Confusion" };
export const ENOUGH_SPEECH = 10; // seconds; with less, a high DER means little

// The server's states, the most urgent first.
export const STATES = {
  gone: "producer gone",
  failed: "failed",
  behind: "falling behind",
  waiting: "waiting for the reference",
  live: "live",
  finished: "finished",
};
export const stateOf = (now) => now.health?.state ?? "finished";
export const urgency = (now) => Object.keys(STATES).indexOf(stateOf(now));
export const needsAttention = (now) => !["live", "finished"].includes(stateOf(now));
export const badge = (now) => h(`span.state.${stateOf(now)}`, {}, STATES[stateOf(now)]);

export const percent = (rate, digits = 1) => (rate == null ? "–" : `${(100 * rate).toFixed(digits)}%`);
export const fixed = (value, digits, unit = "") => (value == null ? "–" : value.toFixed(digits) + unit);
export const speakerName = (label) => label ?? "(unknown)";
export const key = (part) => h(`span.key.${part}`, {}, PARTS[part]);
export const significant = (value) => (value > 0 && value < 0.1 ? value.toPrecision(2) : fixed(value, 2));
export const rtf = (value) => (value > 1 ? h("span.bad", {}, `▲ ${significant(value)}`) : significant(value));
export const GLOSSARY =
  "DER is the diarization error rate: seconds of error over seconds of reference speech. " +
  "RTF is the real-time factor: seconds of compute for each second of audio.";

export function recentDer({ der, total, miss, false_alarm, confusion }) {
  const error = miss + false_alarm + confusion;
  return total < ENOUGH_SPEECH && error > total ? `${error.toFixed(0)} s wrong` : percent(der);
}

export function clock(seconds, digits = 0) {
  const time = Number(seconds.toFixed(digits));
  const rest = (time % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(time / 3600), Math.floor(time / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

// `now` is the server's wall time too.
export function ago(time, now) {
  if (time == null) return "never";
  const seconds = Math.max(now - time, 0);
  const [size, unit] = seconds < 120 ? [1, "s"] : seconds < 7200 ? [60, "min"] : [3600, "h"];
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

export function when(time) {
  const date = new Date(1000 * time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

export const scoredTo = ({ committed, finished, settings }) =>
  settings.uem ? Math.min(finished ? Infinity : committed, Math.max(...settings.uem.map(([, end]) => end))) : committed;

export const tagsOf = ({ tags = [] }) =>
  (Array.isArray(tags) ? tags : Object.entries(tags).map((pair) => pair.join("="))).join(" ");

export function meter(shares) {
  const pieces = shares.map(([kind, share]) => h(`span.${kind}`, { style: `width: ${100 * share}%` }));
  return h("div.meter", { "aria-hidden": true }, pieces);
}

export function settingsOf({ settings, other_reference }) {
  if (!settings.reference) return "no reference";
  return [
    settings.collar ? `collar ±${settings.collar} s` : "no collar",
    `regions ${settings.regions}`,
    settings.uem ? "UEM" : "no UEM",
    settings.frame && `${settings.frame} s frames`,
    `${settings.convention} convention`,
    settings.mapping && `${settings.mapping === "identity" ? "identity" : "fixed"} mapping`,
    other_reference && "another reference",
  ]
    .filter(Boolean)
    .join(", ");
}
