// What the components share. `add` and `write` put text into the page so that users' text stays text.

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

// Makes a count a button, for the pointer and the keyboard. It looks like one only where there is something to `open`.
export function offerRows(node, open) {
  node.classList.add("ed-opens");
  Object.assign(node, { role: "button", tabIndex: 0, ariaHasPopup: "dialog", onclick: () => open() });
  node.title = `${node.title} Click to see them.`.trim();
  node.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault(); // or a space scrolls the page
    if (!event.repeat) open();
  };
}

// Asks the server for the viewer. The second half of a double click would land on it and close it, so it is dropped.
export function openRows(send, target) {
  const guard = new AbortController();
  const options = { capture: true, signal: guard.signal };
  for (const type of ["mousedown", "mouseup", "click"]) addEventListener(type, (event) => event.detail > 1 && event.stopPropagation(), options);
  addEventListener("mousedown", (event) => event.detail === 1 && guard.abort(), options);
  send("rows", target);
}
