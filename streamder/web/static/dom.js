// Elements from data. Strings only ever become text nodes.

export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

// Makes `parent` hold `children` by changing the nodes in place, so that focus and scrolling survive an update.
export function show(parent, ...children) {
  const wanted = children.flat().filter(Boolean);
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
export function table(columns, rows) {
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
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `#/${path}?${new URLSearchParams(given)}`;
}
