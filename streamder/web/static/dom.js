// Elements from data. Strings only ever become text nodes.

function filled(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.flat(3).filter(Boolean));
  return element;
}

export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return filled(document.createElement(tag), classes, attributes, children);
}

export function svg(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

export const card = (title, body, aside) => h("section.card", {}, h("div.bar", {}, h("h2", {}, title), aside), body);

// Whether the user is about to click in it, so that nothing there should move.
export const inUse = (element) => element.matches(":hover") || element.querySelector("a:focus-visible") !== null;

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Makes `parent` hold `children` by changing the nodes in place, so that focus and scrolling survive an update.
export function show(parent, ...children) {
  const wanted = children.flat(3).filter(Boolean);
  wanted.forEach((next, index) => {
    const now = parent.childNodes[index];
    if (!now) parent.append(next);
    else if (now.nodeName !== next.nodeName) now.replaceWith(next);
    else if (now.nodeType === Node.TEXT_NODE) now.data = next.data;
    else if (!now.isEqualNode(next)) {
      for (const name of now.getAttributeNames()) if (!next.hasAttribute(name)) now.removeAttribute(name);
      for (const { name, value } of next.attributes) now.setAttribute(name, value);
      show(now, [...next.childNodes]);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// Each column is { title, cell(row), kind }, where `kind` is classes such as ".text".
export function table(wanted, rows) {
  const columns = wanted.filter(Boolean);
  const head = columns.map(({ title, kind = "", sort }) => h(`th${kind}`, { scope: "col", ...sort }, title));
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      columns.map(({ cell, kind = "" }) => h(`td${kind}`, {}, cell(row))),
    ),
  );
  return h("div.scroll", { tabindex: 0 }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

export function link(path, query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return `#/${path}?${new URLSearchParams(given)}`;
}
