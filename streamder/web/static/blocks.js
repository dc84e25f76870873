// What the command prints: tables, and facts with their labels.
import { h, table } from "./dom.js";

// `linked` may turn a row's name into a link.
export function blocks(given, linked = (text) => text) {
  return given.map(({ lines, header, rows, footer, names, title }) => {
    if (lines) {
      const pairs = lines.map(([label, text]) => [h("dt", {}, label), h("dd", {}, text)]);
      return h("dl.facts", {}, pairs);
    }
    const columns = header.map((text, index) => ({
      title: text,
      kind: index < names ? ".text" : "",
      cell: (row) => (row === footer ? h("strong", {}, row[index]) : index ? row[index] : linked(row[0])),
    }));
    return h("div.block", {}, title && h("h3", {}, title), table(columns, footer.length ? [...rows, footer] : rows));
  });
}
