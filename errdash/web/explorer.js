// The threshold control, with its sentence and tiles.
// Every number arrives written out by Python: this file looks values up, and only subtracts a band's two sides.
/* global Picture, add, offerRows, wholeRows, write */

const COMMIT_PAUSE_MS = 200; // lets a run of arrow keys commit once
const PATIENCE_MS = 2500; // for the server to confirm a threshold

const asStop = ([threshold, sentence, values, details, marks, counts, money]) => ({ threshold, sentence, values, details, marks, counts, money });

function indexOfLeast(items, cost) {
  const costs = items.map(cost);
  return costs.indexOf(Math.min(...costs));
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

export class Explorer {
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
    this.counts = []; // the tiles and the picture's figures that open their rows
  }

  show(spec) {
    this.spec = spec;
    // An answer to an earlier release must not pull a slider from under the pointer, or undo a later key press.
    const answered = this.written(spec.handles.map((handle) => handle.current[0]));
    if (answered === this.awaited) this.awaited = null;
    this.handles.forEach((handle, at) => handle.show(spec.handles[at], !this.moving && !this.awaited));
    this.ends.forEach((node, side) => (node.textContent = spec.ends[side]));
    const focused = this.counts.indexOf(document.activeElement);
    [this.counts, this.targets] = [[], []];
    this.picture.show(spec.picture, (node, target) => this.offer(node, target));
    this.tiles.replaceChildren();
    const tiles = this.inOrder(spec.handles.map((handle) => handle.tiles), spec.between?.tiles);
    const hasMain = tiles.some((tile) => tile.is_main);
    this.cells = tiles.map((tile) => {
      const node = Object.assign(add(this.tiles, "div", `ed-tile${tile.is_error ? " ed-bad" : ""}`), { title: tile.help });
      node.classList.toggle("ed-main", tile.is_main);
      node.classList.toggle("ed-minor", hasMain && !tile.is_main);
      this.offer(node, tile.target);
      add(node, "div", "ed-label", tile.label);
      return [add(node, "div", "ed-value"), add(node, "div", "ed-detail")];
    });
    this.display();
    this.counts[focused]?.focus({ preventScroll: true });
    this.openClicked();
  }

  offer(node, target) {
    if (!target || !this.panel.open) return;
    const at = this.targets.push(target) - 1;
    this.counts.push(node);
    offerRows(node, () => Object.assign(this, { clicked: at }).openClicked());
  }

  // Just after a move, a count is ahead of the server. Its rows open once the server has the threshold too.
  openClicked() {
    if (this.moving || this.awaited) return;
    const target = this.targets[this.clicked];
    this.clicked = null;
    if (target) this.panel.open(target);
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
    const rest = between?.totals.map((total, at) => wholeRows(total - stops[0].counts[at] - stops[1].counts[at]));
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
    const thresholds = this.handles.map((other, at) => (other === handle ? String(value) : this.awaited ? this.sent[at] : other.stop.threshold));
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
    const handle = this.handles[indexOfLeast(this.handles, ({ stop }) => distance(stop))];
    this.goTo(handle, indexOfLeast(handle.stops, distance));
  }
}
