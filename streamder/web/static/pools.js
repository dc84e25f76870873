// Each system's streams, pooled. Seconds pool only under the same settings and references.
import { groupBy, h, link, table } from "./dom.js";
import { fixed, key, meter, PARTS, percent, rtf, settingsOf, stateOf } from "./format.js";

const AT_FIRST = 10;
const NEARLY_ALL = 0.9; // of the speech that another system has been scored on

const rate = (score, part) => (score.total ? score[part] / score.total : null);
const sum = (values) => values.reduce((a, b) => a + b, 0);

export const SCORE = [
  { id: "der", name: "DER", kind: ".strong", value: (s) => s.der, cell: (s) => percent(s.der, 2) },
  { name: "", kind: ".wide", cell: (s) => meter(Object.keys(PARTS).map((part) => [part, rate(s, part) ?? 0])) },
  ...Object.keys(PARTS).map((part) => ({
    id: part,
    name: PARTS[part],
    kind: ".wide",
    value: (s) => rate(s, part),
    cell: (s) => percent(rate(s, part)),
  })),
];
export const titled = (column) => column && { ...column, title: column.id in PARTS ? key(column.id) : column.name };

// A failed run has no part in the seconds, and so leaves its pool partial.
function pooled(system, streams) {
  const sound = streams.filter((s) => !s.failed);
  const pool = Object.fromEntries(["total", ...Object.keys(PARTS)].map((p) => [p, sum(sound.map((s) => s[p]))]));
  const rtfs = sound.map((s) => s.rtf).filter((value) => value != null);
  return {
    ...pool,
    system,
    count: sound.length,
    der: pool.total ? Number((pool.miss + pool.false_alarm + pool.confusion).toFixed(6)) / pool.total : null,
    rtf: rtfs.length ? sum(rtfs) / rtfs.length : null,
    broken: streams.filter((s) => ["failed", "gone"].includes(stateOf(s))).length,
  };
}

function ranked(streams) {
  const pools = [...groupBy(streams, (s) => s.system)].map((both) => pooled(...both));
  const most = Math.max(...pools.map((pool) => pool.total));
  for (const pool of pools) {
    const reasons = [
      pool.total < NEARLY_ALL * most && `${percent(pool.total / most, pool.total < most / 100 ? 2 : 0)} of the speech`,
      pool.broken && `${pool.broken} failed or gone`,
    ];
    pool.short = pool.total < NEARLY_ALL * most;
    pool.partial = reasons.filter(Boolean).join(", ");
  }
  const whole = pools.filter((pool) => !pool.short && pool.der != null);
  for (const pool of whole) pool.rank = 1 + whole.filter((other) => other.der < pool.der).length;
  return pools.sort((a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity) || b.total - a.total);
}

export function pools(streams, query, unit) {
  const groups = [...groupBy(streams, settingsOf)].map(([settings, group]) => [settings, ranked(group)]);
  const count = ([, rows]) => sum(rows.map((pool) => pool.count));
  groups.sort((a, b) => count(b) - count(a) || a[0].localeCompare(b[0]));
  const all = sum(groups.map(([, rows]) => rows.length));
  const room = query.pools === "all" ? all : AT_FIRST;
  const columns = [
    { name: "Rank", kind: ".rank", cell: (pool) => fixed(pool.rank, 0) },
    {
      name: "System",
      kind: ".text",
      cell: (pool) => [pool.system, pool.partial && h("span.note.bad", {}, ` partial: ${pool.partial}`)],
    },
    ...SCORE,
    streams.some((s) => s.rtf != null) && { name: "Mean RTF", cell: (pool) => rtf(pool.rtf) },
    { name: unit, kind: ".wide", cell: (pool) => String(pool.count) },
  ];
  let shown = 0;
  const tables = groups.map(([settings, rows]) => {
    const some = rows.slice(0, Math.max(room - shown, 0));
    shown += some.length;
    return some.length && h("div.block", {}, table(columns.map(titled), some), h("p.note", {}, settings));
  });
  const toggle =
    shown < all ? ["all", `Show all ${all}`] : all > AT_FIRST ? [null, `Show the first ${AT_FIRST}`] : null;
  const more = toggle && h("a.button", { href: link("", { ...query, pools: toggle[0] }) }, toggle[1]);
  return h("section.card", { id: "systems" }, h("div.bar", {}, h("h2", {}, "Systems, pooled"), more), tables);
}
