// Tiles that open the rows which they count. The HTML is that of blocks.html, in which every text is escaped.
/* global add, offerRows, openRows */

export default function mount({ parentElement, data, setTriggerValue }) {
  const node = parentElement.querySelector(".ed-counts") ?? add(parentElement, "div", "ed-counts");
  const shown = JSON.stringify(data);
  // Left alone, a tile gets the focus back when the viewer closes.
  if (node.shown !== shown) {
    node.shown = shown;
    node.innerHTML = data.html; // eslint-disable-line no-restricted-properties -- the template has escaped it
    node.querySelectorAll(".ed-tile").forEach((tile, at) => {
      if (data.targets[at]) offerRows(tile, () => openRows(node.send, data.targets[at]));
    });
  }
  node.send = setTriggerValue;
}
