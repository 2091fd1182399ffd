// Draws the report's charts, so that they are all there however soon it is printed. It is joined to panel.js.
/* global render */

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// Printing waits for the page to load. Loading does not wait for the unpacking, but it does for a frame left open.
const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { hidden: true }));
frame.contentDocument.open();
try {
  const nodes = [...document.querySelectorAll(".panel")];
  const specs = await Promise.all(nodes.map((node) => unpack(node.dataset.packed)));
  const charts = nodes.flatMap((node, at) => render(node, specs[at]).charts);
  // Behind the slides, charts have no size and are not drawn. presenting.js has left them by the time this is called.
  addEventListener("beforeprint", () => charts.forEach((chart) => chart.fit()));
} finally {
  // Plotly draws in promises, which are all kept before any timer.
  setTimeout(() => {
    frame.contentDocument.close();
    frame.remove();
  });
}
