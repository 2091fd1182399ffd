// Charts, and the threshold explorer above them, for the dashboard and the report alike.
// Every number arrives written out by Python: this file looks values up, and only subtracts a band's two sides.
// Users' text only ever enters the page through textContent.
/* global Picture, write */

const COMMIT_PAUSE_MS = 200; // lets a run of arrow keys commit once
const DOUBLE_CLICK_MS = 260; // a double click resets the zoom, and must not move the threshold
const PATIENCE_MS = 2500; // for the server to confirm a threshold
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

const asStop = ([threshold, sentence, values, details, marks, counts, money]) => ({ threshold, sentence, values, details, marks, counts, money });

function indexOfLeast(items, cost) {
  const costs = items.map(cost);
  return costs.indexOf(Math.min(...costs));
}

class Chart {
  constructor(parent, onClick, markName) {
    this.node = add(parent, "figure", "ed-chart");
    this.title = add(this.node, "h4");
    const buttons = add(this.node, "div", "ed-save");
    for (const format of ["svg", "png"]) {
      const button = add(buttons, "button", "", format.toUpperCase());
      button.title = `Save this figure as ${format.toUpperCase()}`;
      button.onclick = () => this.save(format);
    }
    this.stage = add(this.node, "div", "ed-stage");
    this.plot = add(this.stage, "div");
    this.markers = [];
    this.caption = add(this.node, "figcaption");
    this.marks = [];
    this.onClick = onClick;
    this.markName = markName;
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
    Object.assign(this.plot, { role: "img", ariaLabel: spec.description });
    this.plot.style.height = `${spec.height}px`;
    if (changed || getComputedStyle(this.node).color !== this.ink) this.draw();
  }

  // Plotly writes into what it is given, so it gets a copy.
  themed(ink) {
    const { data, layout } = structuredClone(this.spec.figure);
    for (const trace of data) if (trace.textfont) trace.textfont.color = ink;
    layout.font = { color: ink, size: Number(getComputedStyle(this.node).getPropertyValue("--ed-chart-type")) || 12, family: getComputedStyle(this.node).fontFamily };
    return { data, layout };
  }

  async draw() {
    if (!this.Plotly || !this.spec.figure || !this.plot.clientWidth) return;
    this.ink = getComputedStyle(this.node).color;
    this.width = this.plot.clientWidth;
    const { data, layout } = this.themed(this.ink);
    // The zoom survives for as long as the chart is about the same thing.
    const uirevision = this.spec.title + JSON.stringify([layout.xaxis.range, layout.yaxis.range]);
    Object.assign(layout, { width: this.width, height: this.plot.clientHeight, uirevision });
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // or a finger could not scroll past
    await this.Plotly.react(this.plot, data, layout, CONFIG);
    if (!this.listening) this.listen();
    this.place(this.marks);
  }

  listen() {
    this.listening = true;
    this.plot.on("plotly_relayout", () => this.place(this.marks));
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
    const [left, top] = [xaxis.c2p(x, true), y === null ? 0 : yaxis.l2p(y)];
    if (left < -1 || left > xaxis._length + 1 || top < -1 || top > yaxis._length + 1) return null;
    return [xaxis._offset + left, yaxis._offset + top];
  }

  place(marks) {
    this.marks = marks;
    marks.forEach((mark, which) => {
      const marker = (this.markers[which] ??= add(this.stage, "div", "ed-marker"));
      const at = this.spec.figure && this.pixels(mark);
      marker.hidden = !at;
      if (!at) return;
      marker.classList.toggle("ed-rule", mark[1] === null);
      marker.style.height = mark[1] === null ? `${this.plot._fullLayout.yaxis._length}px` : "";
      marker.style.transform = `translate(${at[0]}px, ${at[1]}px)`;
    });
  }

  // As figures/paper.py does it, with the zoom and the thresholds of the moment.
  save(format) {
    const { layout: printed, traces, mark } = structuredClone(this.spec.printed);
    const { data, layout } = this.themed(mark.color);
    data.forEach((trace, at) => Object.assign(trace, traces[at]));
    Object.assign(layout, printed).shapes ??= [];
    for (const axis of ["xaxis", "yaxis"]) Object.assign(layout[axis], { range: this.plot._fullLayout[axis].range, autorange: false });
    this.marks.forEach(([x, y], at) => {
      const name = this.markName(at).replaceAll("&", "&amp;").replaceAll("<", "&lt;");
      const entry = { name, showlegend: true, legendrank: 1002 };
      const line = { color: mark.color, width: 1.5, dash: at ? "dash" : "solid" };
      if (y !== null) data.push({ ...entry, x: [x], y: [y], mode: "markers", cliponaxis: false, marker: { ...mark, symbol: at ? "square" : "circle" } });
      else if (x !== null) layout.shapes.push({ ...entry, type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line });
    });
    const size = { width: layout.width, height: layout.height, scale: format === "png" ? 3 : 1 };
    this.Plotly.downloadImage({ data, layout }, { format, filename: this.spec.file, ...size });
  }

  remove() {
    clearTimeout(this.clickTimer);
    this.resizing.disconnect();
    this.Plotly?.purge(this.plot);
    this.node.remove();
  }
}

// One threshold: its field, its slider, and the stop that it stands on.
class Handle {
  constructor(explorer, fields, rail) {
    const label = add(fields, "label");
    this.label = add(label, "span");
    this.typed = Object.assign(add(label, "input", "ed-typed"), { type: "text", inputMode: "decimal" });
    this.slider = Object.assign(add(rail, "input", "ed-slider"), { type: "range", min: 0 });
    this.slider.oninput = () => explorer.move(this, this.slider.valueAsNumber);
    this.slider.onchange = () => explorer.commitSoon();
    // A drag that ends where it began fires no change event.
    this.slider.onpointerup = () => explorer.moving && explorer.commitSoon();
    this.typed.oninput = () => {
      this.typing = true;
      this.typed.setCustomValidity("");
    };
    this.typed.onblur = () => (this.typing = false);
    this.typed.onchange = () => explorer.enter(this, this.typed.value.trim().replace(",", ".").replace("−", "-"));
  }

  show(spec, adopt) {
    this.stops = spec.stops.map(asStop);
    this.label.textContent = this.slider.ariaLabel = spec.label;
    this.typed.placeholder = spec.placeholder;
    this.slider.max = this.stops.length - 1;
    if (!adopt) return;
    this.slider.value = spec.position;
    this.stop = asStop(spec.current);
  }

  name() {
    return this.typed.value ? `${this.label.textContent} ${this.typed.value}` : `Operating point: ${this.typed.placeholder}`;
  }

  goTo(position) {
    this.slider.value = position;
    this.stop = this.stops[position];
    this.typing = false;
  }
}

class Explorer {
  constructor(parent, panel, spec) {
    this.panel = panel;
    this.sentence = add(add(parent, "div", "ed-answer"), "p", "ed-lead");
    const control = add(parent, "div", "ed-control");
    const fields = add(control, "div", "ed-fields");
    const track = add(control, "div", "ed-track");
    this.ends = [add(track, "span")];
    this.rail = add(track, "div", spec.between ? "ed-rail ed-band" : "ed-rail");
    this.ends.push(add(track, "span"));
    this.handles = spec.handles.map(() => new Handle(this, fields, this.rail));
    this.picture = new Picture(add(parent, "div"));
    this.tiles = add(parent, "div", "ed-tiles");
  }

  show(spec) {
    this.spec = spec;
    // An answer to an earlier release must not pull a slider from under the pointer, or undo a later key press.
    const answered = this.written(spec.handles.map((handle) => handle.current[0]));
    if (answered === this.awaited) this.awaited = null;
    this.handles.forEach((handle, at) => handle.show(spec.handles[at], !this.moving && !this.awaited));
    this.ends.forEach((node, side) => (node.textContent = spec.ends[side]));
    this.picture.show(spec.picture);
    this.tiles.replaceChildren();
    this.cells = this.inOrder(spec.handles.map((handle) => handle.tiles), spec.between?.tiles).map((tile) => {
      const node = Object.assign(add(this.tiles, "div", `ed-tile${tile.is_error ? " ed-bad" : ""}`), { title: tile.help });
      node.classList.toggle("ed-main", tile.is_main);
      add(node, "div", "ed-label", tile.label);
      return [add(node, "div", "ed-value"), add(node, "div", "ed-detail")];
    });
    this.display();
  }

  inOrder([first, ...rest], between) {
    return [first, between ?? [], ...rest].flat();
  }

  // As the option takes it. An empty end of a band passes or flags nothing.
  written(thresholds) {
    const empty = thresholds.length > 1 ? ["-inf", "inf"] : [""];
    return thresholds.map((text, at) => (text === "" ? empty[at] : Number(text))).join(",");
  }

  display() {
    const { between } = this.spec;
    const stops = this.handles.map((handle) => handle.stop);
    const rest = between?.totals.map((total, at) => (total - stops[0].counts[at] - stops[1].counts[at]).toLocaleString("en-US"));
    const middle = rest && [rest.map((count, at) => count + between.words[at]).join("")];
    const sentence = this.inOrder(stops.map((stop) => stop.sentence), middle).join(" ");
    const values = this.inOrder(stops.map((stop) => stop.values), rest);
    const details = this.inOrder(stops.map((stop) => stop.details), between?.tiles.map((tile) => tile.detail));
    write(this.sentence, sentence);
    this.picture.move(stops);
    this.cells.forEach(([value, detail], at) => {
      write(value, values[at]);
      write(detail, details[at]);
    });
    this.handles.forEach(({ typed, typing, slider, stop }, at) => {
      if (!typing) Object.assign(typed, { value: this.spec.sign > 0 || !stop.threshold ? stop.threshold : -stop.threshold }).setCustomValidity("");
      slider.ariaValueText = `${stop.threshold}. ${sentence}`;
      if (between) this.rail.style.setProperty(`--ed-end-${at}`, slider.value / (slider.max || 1));
    });
    this.panel.charts.forEach((chart, at) => chart.place(stops.map((stop) => stop.marks[at])));
  }

  // A handle that passes the other pushes it along, so that neither can get stuck beneath the other.
  move(handle, position) {
    clearTimeout(this.commitTimer);
    this.moving = true;
    handle.goTo(position);
    const [low, high] = this.handles;
    if (high && Number(low.stop.threshold || -Infinity) > Number(high.stop.threshold || Infinity)) {
      (handle === low ? high : low).goTo(position);
    }
    this.display();
  }

  commitSoon(pause = COMMIT_PAUSE_MS) {
    clearTimeout(this.commitTimer);
    this.commitTimer = setTimeout(() => {
      this.moving = false;
      this.commit(this.handles.map((handle) => handle.stop.threshold));
    }, pause);
  }

  commit(thresholds) {
    if (!this.panel.send) return;
    this.sent = thresholds;
    this.awaited = this.written(thresholds);
    this.panel.send("threshold", this.awaited);
    // The server may refuse the value, or another control may overrule it.
    clearTimeout(this.patienceTimer);
    this.patienceTimer = setTimeout(() => {
      if (!this.awaited) return;
      this.awaited = null;
      this.show(this.spec);
    }, PATIENCE_MS);
  }

  goTo(handle, position) {
    this.move(handle, position);
    this.commitSoon(0);
  }

  // The dashboard counts any typed value exactly. A report has no server, so it shows the nearest stop.
  enter(handle, text) {
    const value = text === "" ? NaN : this.spec.sign * Number(text);
    const thresholds = this.handles.map((one, at) => (one === handle ? String(value) : this.awaited ? this.sent[at] : one.stop.threshold));
    let complaint = "";
    if (Number(thresholds[0] || -Infinity) > Number(thresholds[1] || Infinity)) complaint = "Rows must pass below where they are flagged.";
    // Rounding can leave a file's probabilities just outside 0 to 1.
    if (this.spec.is_probability && !(Math.abs(value - 0.5) <= 0.501)) complaint = "Type a number from 0 to 1.";
    else if (!Number.isFinite(value)) complaint = "Type a number.";
    handle.typed.setCustomValidity(complaint);
    if (!handle.typed.reportValidity()) return;
    if (!this.panel.send) return this.goTo(handle, indexOfLeast(handle.stops, (stop) => Math.abs(Number(stop.threshold) - value)));
    handle.typing = false;
    handle.stop = { ...handle.stop, threshold: String(value) };
    this.commit(thresholds);
  }

  goNear(chart, point) {
    const which = this.panel.charts.indexOf(chart);
    const { xaxis, yaxis } = chart.plot._fullLayout;
    const distance = ({ marks: { [which]: [x, y] } }) =>
      x === null ? Infinity : Math.hypot(xaxis.c2p(x, true) - xaxis.c2p(point.x, true), y === null ? 0 : yaxis.l2p(y) - yaxis.l2p(point.y));
    const handle = this.handles[indexOfLeast(this.handles, (one) => distance(one.stop))];
    this.goTo(handle, indexOfLeast(handle.stops, distance));
  }
}

class Panel {
  constructor(parent, data) {
    this.node = add(parent, "div", "ed-panel");
    this.explorer = data.explorer && new Explorer(this.node, this, data.explorer);
    this.grid = add(this.node, "div", "ed-charts");
    this.charts = [];
  }

  async show(data, send, plotlyUrl) {
    this.send = send;
    this.grid.style.setProperty("--ed-columns", data.columns);
    for (const chart of this.charts.splice(data.charts.length)) chart.remove();
    data.charts.forEach((spec, at) => {
      this.charts[at] ??= new Chart(this.grid, (chart, point) => this.clicked(chart, point), (which) => this.explorer.handles[which].name());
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
    clearTimeout(this.explorer?.patienceTimer);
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
