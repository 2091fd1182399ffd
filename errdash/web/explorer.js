// Charts, and the threshold explorer above them, for the dashboard and the report alike.
// Every number arrives written out by Python: this file looks values up and computes no metric.
// Users' text only ever enters the page through textContent.

const COMMIT_PAUSE_MS = 200; // lets a run of arrow keys commit once
const DOUBLE_CLICK_MS = 260; // a double click resets the zoom, and must not move the threshold
const CONFIG = { displayModeBar: false, showTips: false, doubleClickDelay: DOUBLE_CLICK_MS };
const panels = new WeakMap();

function add(parent, tag, className = "", text = "") {
  const node = parent.appendChild(document.createElement(tag));
  node.className = className;
  node.textContent = text;
  return node;
}

function loadPlotly(url) {
  globalThis.errdashPlotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url });
    script.onload = () => resolve(globalThis.Plotly);
    script.onerror = () => {
      delete globalThis.errdashPlotly;
      reject(new Error("The plotting library did not load. Reload the page."));
    };
    document.head.append(script);
  });
  return globalThis.errdashPlotly;
}

const asStop = ([threshold, sentence, values, details, marks]) => ({ threshold, sentence, values, details, marks });

function indexOfLeast(items, cost) {
  const costs = items.map(cost);
  return costs.indexOf(Math.min(...costs));
}

class Chart {
  constructor(parent, onClick) {
    this.node = add(parent, "figure", "ed-chart");
    this.title = add(this.node, "h4");
    const buttons = add(this.node, "div", "ed-save");
    for (const format of ["svg", "png"]) {
      const button = add(buttons, "button", "", format.toUpperCase());
      button.title = `Save this figure as ${format.toUpperCase()}`;
      button.onclick = () => this.save(format);
    }
    const stage = add(this.node, "div", "ed-stage");
    this.plot = add(stage, "div");
    this.marker = Object.assign(add(stage, "div", "ed-marker"), { hidden: true });
    this.caption = add(this.node, "figcaption");
    this.mark = [null, null];
    this.onClick = onClick;
    this.resizing = new ResizeObserver(() => this.plot.clientWidth !== this.width && this.draw());
    this.resizing.observe(this.plot);
  }

  show(spec, clickable) {
    const changed = JSON.stringify(spec) !== JSON.stringify(this.spec);
    this.spec = spec;
    this.node.dataset.chart = spec.key;
    this.node.classList.toggle("ed-empty", !spec.figure);
    this.node.classList.toggle("ed-clickable", clickable);
    this.title.textContent = spec.title;
    this.caption.textContent = spec.caption;
    this.plot.style.height = `${spec.height}px`;
    if (changed || getComputedStyle(this.node).color !== this.ink) this.draw();
  }

  // Plotly writes into what it is given, so it gets a copy.
  themed(ink) {
    const { data, layout } = structuredClone(this.spec.figure);
    for (const trace of data) if (trace.textfont) trace.textfont.color = ink;
    layout.font = { color: ink, size: 12, family: getComputedStyle(this.node).fontFamily };
    return { data, layout };
  }

  async draw() {
    if (!this.Plotly || !this.spec.figure || !this.plot.clientWidth) return;
    this.ink = getComputedStyle(this.node).color;
    this.width = this.plot.clientWidth;
    const { data, layout } = this.themed(this.ink);
    // The zoom survives for as long as the chart is about the same thing.
    const uirevision = this.spec.title + JSON.stringify([layout.xaxis.range, layout.yaxis.range]);
    Object.assign(layout, { width: this.width, height: this.spec.height, uirevision });
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // or a finger could not scroll past
    await this.Plotly.react(this.plot, data, layout, CONFIG);
    if (!this.listening) this.listen();
    this.place(this.mark);
  }

  listen() {
    this.listening = true;
    this.plot.on("plotly_relayout", () => this.place(this.mark));
    this.plot.on("plotly_doubleclick", () => clearTimeout(this.clickTimer));
    this.plot.on("plotly_click", ({ points }) => {
      clearTimeout(this.clickTimer);
      this.clickTimer = setTimeout(() => this.onClick(this, points[0]), DOUBLE_CLICK_MS + 20);
    });
  }

  // Where a mark lies on the plot, in pixels; null when it is undefined or zoomed out of view.
  pixels([x, y]) {
    const layout = this.plot._fullLayout;
    if (!layout || x === null) return null;
    const { xaxis, yaxis } = layout;
    const [left, top] = [xaxis.l2p(x), y === null ? 0 : yaxis.l2p(y)];
    if (left < -1 || left > xaxis._length + 1 || top < -1 || top > yaxis._length + 1) return null;
    return [xaxis._offset + left, yaxis._offset + top];
  }

  place(mark) {
    this.mark = mark;
    const at = this.spec.figure && this.pixels(mark);
    this.marker.hidden = !at;
    if (!at) return;
    this.marker.classList.toggle("ed-rule", mark[1] === null);
    this.marker.style.height = mark[1] === null ? `${this.plot._fullLayout.yaxis._length}px` : "";
    this.marker.style.transform = `translate(${at[0]}px, ${at[1]}px)`;
  }

  // Saved figures are dark on white whatever the theme, and carry their title and marker.
  save(format) {
    const ink = "#1f2733";
    const { data, layout } = this.themed(ink);
    const text = this.spec.title.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    Object.assign(layout, { paper_bgcolor: "white", title: { text, x: 0.02, y: 0.97 }, margin: { t: 80, l: 60, r: 30, b: 55 } });
    for (const axis of ["xaxis", "yaxis"]) {
      Object.assign(layout[axis], { range: this.plot._fullLayout[axis].range, autorange: false });
    }
    const [x, y] = this.mark;
    if (y !== null) data.push({ x: [x], y: [y], mode: "markers", marker: { color: ink, size: 11 }, showlegend: false });
    else if (x !== null) layout.shapes = [{ type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { color: ink } }];
    const size = { width: 720, height: Math.max(480, this.spec.height + 100), scale: format === "png" ? 2 : 1 };
    this.Plotly.downloadImage({ data, layout }, { format, filename: this.spec.file, ...size });
  }

  remove() {
    clearTimeout(this.clickTimer);
    this.resizing.disconnect();
    this.Plotly?.purge(this.plot);
    this.node.remove();
  }
}

class Explorer {
  constructor(parent, panel) {
    this.panel = panel;
    this.sentence = add(add(parent, "div", "ed-answer"), "p", "ed-lead");
    const control = add(parent, "div", "ed-control");
    const label = add(control, "label");
    this.label = add(label, "span");
    this.typed = Object.assign(add(label, "input", "ed-typed"), { type: "text", inputMode: "decimal" });
    const track = add(control, "div", "ed-track");
    this.ends = [add(track, "span")];
    this.slider = Object.assign(add(track, "input", "ed-slider"), { type: "range", min: 0 });
    this.ends.push(add(track, "span"));
    this.tiles = add(parent, "div", "ed-tiles");

    this.slider.oninput = () => {
      clearTimeout(this.commitTimer);
      this.moving = true;
      this.display(this.stops[this.slider.valueAsNumber]);
    };
    this.slider.onchange = () => this.commitSoon();
    // A drag that ends where it began fires no change event.
    this.slider.onpointerup = () => this.moving && this.commitSoon();
    this.typed.oninput = () => this.typed.setCustomValidity("");
    this.typed.onchange = () => this.enter(this.typed.value.trim().replace(",", ".").replace("−", "-"));
  }

  show(spec) {
    this.stops = spec.stops.map(asStop);
    this.isProbability = spec.is_probability;
    this.label.textContent = spec.label;
    this.typed.placeholder = spec.placeholder;
    this.slider.max = this.stops.length - 1;
    this.slider.ariaLabel = spec.label;
    this.ends.forEach((node, side) => (node.textContent = spec.ends[side]));
    this.tiles.replaceChildren();
    this.cells = spec.tiles.map((tile) => {
      const node = Object.assign(add(this.tiles, "div", `ed-tile${tile.is_error ? " ed-bad" : ""}`), { title: tile.help });
      add(node, "div", "ed-label", tile.label);
      return [add(node, "div", "ed-value"), add(node, "div", "ed-detail")];
    });
    // An answer to an earlier release must not pull the slider from under the pointer.
    if (!this.moving) this.slider.value = spec.position;
    this.display(this.moving ? this.stops[this.slider.valueAsNumber] : asStop(spec.current));
  }

  display(stop) {
    this.sentence.textContent = stop.sentence;
    this.typed.value = stop.threshold;
    this.typed.setCustomValidity("");
    this.slider.ariaValueText = `${stop.threshold}. ${stop.sentence}`;
    this.cells.forEach(([value, detail], at) => {
      value.textContent = stop.values[at];
      detail.textContent = stop.details[at];
    });
    this.panel.charts.forEach((chart, at) => chart.place(stop.marks[at]));
  }

  commitSoon(pause = COMMIT_PAUSE_MS) {
    clearTimeout(this.commitTimer);
    this.commitTimer = setTimeout(() => {
      this.moving = false;
      this.panel.send?.("threshold", this.stops[this.slider.valueAsNumber].threshold);
    }, pause);
  }

  goTo(position) {
    this.slider.value = position;
    this.display(this.stops[position]);
    this.commitSoon(0);
  }

  // The dashboard counts any typed value exactly. A report has no server, so it shows the nearest stop.
  enter(text) {
    const value = text === "" ? NaN : Number(text);
    // Rounding can leave a file's probabilities just outside 0 to 1.
    if (!Number.isFinite(value) || (this.isProbability && Math.abs(value - 0.5) > 0.501)) {
      this.typed.setCustomValidity(this.isProbability ? "Type a number from 0 to 1." : "Type a number.");
      this.typed.reportValidity();
    } else if (this.panel.send) {
      this.panel.send("threshold", String(value));
    } else {
      this.goTo(indexOfLeast(this.stops, (stop) => Math.abs(Number(stop.threshold) - value)));
    }
  }

  goNear(chart, point) {
    const which = this.panel.charts.indexOf(chart);
    const { xaxis, yaxis } = chart.plot._fullLayout;
    const distance = ({ marks: { [which]: [x, y] } }) =>
      x === null ? Infinity : Math.hypot(xaxis.l2p(x) - xaxis.l2p(point.x), y === null ? 0 : yaxis.l2p(y) - yaxis.l2p(point.y));
    this.goTo(indexOfLeast(this.stops, distance));
  }
}

class Panel {
  constructor(parent, data) {
    this.node = add(parent, "div", "ed-panel");
    this.explorer = data.explorer && new Explorer(this.node, this);
    this.grid = add(this.node, "div", "ed-charts");
    this.charts = [];
  }

  async show(data, send, plotlyUrl) {
    this.send = send;
    this.grid.style.setProperty("--ed-columns", data.columns);
    for (const chart of this.charts.splice(data.charts.length)) chart.remove();
    data.charts.forEach((spec, at) => {
      this.charts[at] ??= new Chart(this.grid, (chart, point) => this.clicked(chart, point));
      this.charts[at].show(spec, Boolean(send && spec.targets.length));
    });
    this.explorer?.show(data.explorer);
    // Text and controls are up by now; only the plots wait for the library.
    const Plotly = await (plotlyUrl ? loadPlotly(plotlyUrl) : globalThis.Plotly);
    for (const chart of this.charts.filter((one) => !one.Plotly)) Object.assign(chart, { Plotly }).draw();
  }

  clicked(chart, point) {
    if (this.explorer) return this.explorer.goNear(chart, point);
    const row = chart.spec.targets[point.y];
    const target = point.data.type === "heatmap" ? row?.[point.x] : row;
    if (target !== undefined && target !== null) this.send?.("picked", target);
  }

  remove() {
    clearTimeout(this.explorer?.commitTimer);
    for (const chart of this.charts) chart.remove();
    this.node.remove();
  }
}

// Draws `data` under `parent`, or updates what is there. `send` reports choices; a report has none.
export function render(parent, data, send = null, plotlyUrl = null) {
  if (!panels.has(parent)) panels.set(parent, new Panel(parent, data));
  const panel = panels.get(parent);
  panel.show(data, send, plotlyUrl).catch((error) => add(panel.node, "div", "ed-notice ed-error", error.message));
  return panel;
}

// The entry point that Streamlit calls, again whenever the data or the theme change.
export default function mount({ parentElement, data, setTriggerValue }) {
  const panel = render(parentElement, JSON.parse(data.panel), setTriggerValue, data.plotly);
  return () => {
    panels.delete(parentElement);
    panel.remove();
  };
}
