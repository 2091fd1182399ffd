// The only two ways in which text enters the page, so that users' text stays text.

export function add(parent, tag, className = "", text = "") {
  const node = parent.appendChild(document.createElement(tag));
  node.className = className;
  node.textContent = text;
  return node;
}

// Changing a text node restyles nothing, whereas replacing it makes the page check every :has() rule.
export function write(node, text) {
  const shown = node.firstChild ?? node.appendChild(new Text());
  if (shown.data !== text) shown.data = text;
}
