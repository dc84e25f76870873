import { h } from "./dom.js";

export const PARTS = { miss: "Miss", false_alarm: "False alarm", confusion: "Confusion" };
const LIVE_FOR = 5000; // ms since committed time last moved

export const percent = (rate, digits = 1) => (rate == null ? "–" : `${(100 * rate).toFixed(digits)}%`);
export const fixed = (value, digits, unit = "") => (value == null ? "–" : value.toFixed(digits) + unit);
export const speakerName = (label) => label ?? "(unknown)";
export const key = (part) => h(`span.key.${part}`, {}, PARTS[part]);
export const rtf = (value) => (value > 1 ? h("span.bad", {}, `▲ ${fixed(value, 2)}`) : fixed(value, 2));

export function clock(seconds, digits = 0) {
  const time = Number(seconds.toFixed(digits));
  const rest = (time % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(time / 3600), Math.floor(time / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function stateOf(now) {
  if (now.failed) return "failed";
  if (now.finished) return "finished";
  return Date.now() - now.moved < LIVE_FOR ? "live" : `waiting for ${now.waiting_for}`;
}

export const badge = (now) => h(`span.state.${stateOf(now).split(" ")[0]}`, {}, stateOf(now));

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
