// Moves the picture of the decision with its slider. The arithmetic is that of Picture.figures in topics/picture.py.

const NOISE = 1e-11;
const WHOLE = new Intl.NumberFormat("en-US");

export class Picture {
  constructor(node) {
    this.node = node;
  }

  // The markup comes from picture.html, which has escaped users' text.
  show(spec) {
    if (spec.html !== this.spec?.html) this.node.innerHTML = spec.html;
    this.spec = spec;
    const all = (selector) => [...this.node.querySelectorAll(selector)];
    [this.figure] = all(".ed-picture");
    [this.dots] = all(".ed-dots");
    [this.totals, this.counts, this.bars, this.money] = [".ed-total", ".ed-count", ".ed-bar", ".ed-amount"].map(all);
  }

  written(rows) {
    const share = rows / this.spec.rows;
    const rounded = Math.floor(share * this.spec.per + 0.5);
    return share > NOISE && !rounded ? "<1" : WHOLE.format(rounded);
  }

  move(stops) {
    const { rows, events, rest } = this.spec;
    const counts = stops.flatMap((stop) => stop.counts);
    this.figure.hidden = !counts.length;
    if (!counts.length) return;
    const lanes = counts.flatMap((count, at) => (at % 2 ? [] : [[count, counts[at + 1]]]));
    lanes.splice(rest, 0, [rows, events].map((total, at) => total - lanes.reduce((sum, lane) => sum + lane[at], 0)));
    lanes.forEach(([total], at) => (this.totals[at].textContent = this.written(total)));
    let end = 0;
    lanes.flatMap(([total, some]) => [some, total - some]).forEach((cell, at) => {
      this.counts[at].textContent = this.written(cell);
      this.bars[at].style.setProperty("--ed-share", cell / ((at % 2 ? rows - events : events) || 1));
      this.dots.style.setProperty(`--ed-upto-${at}`, (end += cell) / rows);
    });
    this.money.forEach((node, at) => (node.textContent = stops[at].money));
  }
}
