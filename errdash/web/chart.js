// One chart: its Plotly figure in the page's theme, the marks of the thresholds, clicks, and saving it for print.
/* global add */

const DOUBLE_CLICK_MS = 260; // a double click resets the zoom, and must not move the threshold
const CONFIG = { displayModeBar: false, showTips: false, doubleClickDelay: DOUBLE_CLICK_MS };
const MARKS = { heatmap: "cell", bar: "bar", scatter: "point" };

export class Chart {
  // Under an explorer, a click moves the threshold.
  constructor(parent, explorer) {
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
    this.hint = add(this.node, "div", "ed-hint");
    this.marks = [];
    this.explorer = explorer;
    this.movesThreshold = Boolean(explorer);
    this.resizing = new ResizeObserver(() => this.fit());
    this.resizing.observe(this.plot);
  }

  // `open` shows the rows of a mark. A report and a slide have none.
  show(spec, open, hasHint) {
    const changed = JSON.stringify(spec) !== JSON.stringify(this.spec);
    this.spec = spec;
    this.node.dataset.chart = spec.key;
    this.node.classList.toggle("ed-empty", !spec.figure);
    this.open = open;
    this.hint.hidden = !(open && hasHint);
    if (!this.hint.hidden) this.explorer ? this.offerChoice() : this.writeHint();
    this.title.textContent = spec.title;
    this.caption.textContent = spec.caption;
    Object.assign(this.plot, { role: "img", ariaLabel: spec.description });
    this.plot.style.height = `${spec.height}px`;
    if (changed || getComputedStyle(this.node).color !== this.ink) this.draw();
  }

  writeHint() {
    const { type } = this.spec.figure.data.find((trace) => trace.ids || trace.type === "heatmap");
    this.hint.textContent = `Click a ${MARKS[type]} to see its ${this.spec.stamp.noun}.`;
  }

  // Here a click could mean either, so the visitor chooses.
  offerChoice() {
    this.choices ??= [true, false].map((movesThreshold, at) => {
      if (!at) Object.assign(this.hint, { textContent: "A click on a bar", role: "group", ariaLabel: "A click on a bar" });
      const button = Object.assign(add(this.hint, "button"), { type: "button" });
      button.onclick = () => Object.assign(this, { movesThreshold }).offerChoice();
      return button;
    });
    const [moves, opens] = this.choices;
    Object.assign(moves, { textContent: "sets the threshold", ariaPressed: this.movesThreshold });
    Object.assign(opens, { textContent: `shows its ${this.spec.stamp.noun}`, ariaPressed: !this.movesThreshold });
  }

  // The rows that a click on this point would open, if any.
  findTarget(point) {
    if (!this.open || this.movesThreshold) return null;
    const { type, z, ids } = point.data;
    return this.spec.targets[type === "heatmap" ? point.y * z[0].length + point.x : ids?.[point.pointNumber]];
  }

  // Plotly writes into what it is given, so it gets a copy.
  copyInTheme(ink) {
    const { data, layout } = structuredClone(this.spec.figure);
    for (const trace of data) if (trace.textfont) trace.textfont.color = ink;
    layout.font = { color: ink, size: Number(getComputedStyle(this.node).getPropertyValue("--ed-chart-type")) || 12, family: getComputedStyle(this.node).fontFamily };
    for (const { font } of [layout.legend, ...(layout.annotations ?? [])]) font.size = layout.font.size - 1; // larger on a slide
    return { data, layout };
  }

  fit() {
    if (this.plot.clientWidth !== this.width) this.draw();
  }

  async draw() {
    if (!this.Plotly || !this.spec.figure || !this.plot.clientWidth) return;
    this.ink = getComputedStyle(this.node).color;
    this.width = this.plot.clientWidth;
    const { data, layout } = this.copyInTheme(this.ink);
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
    this.plot.on("plotly_hover", ({ points }) => this.node.classList.toggle("ed-clickable", points.some((point) => this.findTarget(point))));
    this.plot.on("plotly_unhover", () => this.node.classList.remove("ed-clickable"));
    this.plot.on("plotly_click", ({ points }) => {
      clearTimeout(this.clickTimer);
      const target = points.map((point) => this.findTarget(point)).find(Boolean);
      if (target) this.open(target);
      else if (this.movesThreshold) this.clickTimer = setTimeout(() => this.explorer.goNear(this, points[0]), DOUBLE_CLICK_MS + 20);
    });
  }

  // Where a mark lies on the plot, in pixels; null when it is undefined or zoomed out of view.
  findPixels([x, y]) {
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
      const at = this.spec.figure && this.findPixels(mark);
      marker.hidden = !at;
      if (!at) return;
      marker.classList.toggle("ed-rule", mark[1] === null);
      marker.style.height = mark[1] === null ? `${this.plot._fullLayout.yaxis._length}px` : "";
      marker.style.transform = `translate(${at[0]}px, ${at[1]}px)`;
    });
  }

  // As render/paper.py does it, with the zoom and the thresholds of the moment. The stamp is in the printed layout.
  save(format) {
    const { layout: printed, traces, mark } = structuredClone(this.spec.printed);
    const { data, layout } = this.copyInTheme(mark.color);
    data.forEach((trace, at) => Object.assign(trace, traces[at]));
    Object.assign(layout, printed).shapes ??= [];
    for (const axis of ["xaxis", "yaxis"]) Object.assign(layout[axis], { range: this.plot._fullLayout[axis].range, autorange: false });
    this.marks.forEach(([x, y], at) => {
      const name = this.explorer.handles[at].name().replaceAll("&", "&amp;").replaceAll("<", "&lt;");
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
