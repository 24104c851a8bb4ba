// Brings part of the page up to date in place, so that folds, typed text, focus and the reader's place stay.

export function morph(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  const { fingerprint } = fresh.dataset;
  if (shown.matches("textarea") || (fingerprint && fingerprint === shown.dataset.fingerprint)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
}

// A child is matched by its id or, if it has none, by its place among those of its kind.
function morphChildren(shown, fresh) {
  const kindOf = (node) => (node.id ? `#${node.id}` : node.nodeName);
  const spare = new Map();
  for (const node of [...shown.childNodes].reverse()) {
    if (!spare.get(kindOf(node))?.push(node)) spare.set(kindOf(node), [node]);
  }
  const pairs = [...fresh.childNodes].map((node) => [spare.get(kindOf(node))?.pop(), node]);
  for (const unmatched of [...spare.values()].flat()) unmatched.remove();
  let next = shown.firstChild;
  for (const [old, node] of pairs) {
    if (old) morph(old, node);
    // Moving an element would take its focus away, so the text before it is removed instead.
    while (old?.tagName && next && !next.tagName) next = skip(next);
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? node, next);
  }
}

function skip(text) {
  const next = text.nextSibling;
  text.remove();
  return next;
}

// Runs `change`, and scrolls by as much as it moved what is being read. Not every browser does so itself.
export function keepingPlace(change) {
  const above = [...document.querySelectorAll("#summary [id], #content [id]")]
    .filter((element) => element.getClientRects().length && !element.matches("details:not([open]) *"))
    .map((element) => [element, element.getBoundingClientRect().top])
    .filter(([, top]) => scrollY > 0 && top < innerHeight / 2);
  change();
  const [anchor, top] = above.findLast(([element]) => element.isConnected) ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}
