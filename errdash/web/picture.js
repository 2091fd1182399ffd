// Moves the picture of the decision with its slider. The arithmetic is that of Picture.figures in render/picture.py.
/* global add, write */

const LINES = 20;
const NOISE = 1e-11;

// As `whole` in wording.py.
function wholeRows(rows) {
  if (rows >= 1e-9 && rows <= 0.5) return "<1";
  return Math.abs(rows).toLocaleString("en-US", { maximumFractionDigits: 0, roundingMode: "halfEven" });
}

// A cell, or with a scope a heading, that reads as a number and then its words. Returns the number's place.
function figureIn(row, scope, className, words) {
  const cell = scope ? Object.assign(add(row, "th"), { scope }) : add(row, "td");
  const number = add(cell, "strong", className);
  cell.append(` ${words}`);
  return number;
}

export class Picture {
  constructor(node) {
    this.node = node;
  }

  // Laid out as picture.html, which a report shows without scripts. `offer` makes a figure open its rows.
  show(spec, offer) {
    this.spec = spec;
    this.node.replaceChildren();
    this.node.hidden = !spec; // a cascade has only its chart
    if (!spec) return;
    this.figure = add(this.node, "figure", "ed-picture");
    const crowd = add(this.figure, "div", "ed-crowd");
    add(crowd, "div", "ed-every", spec.title);
    this.dots = add(crowd, "div", "ed-dots");
    this.dots.setAttribute("aria-hidden", "true");
    for (let line = 0; line < LINES; line++) add(this.dots, "span").style.setProperty("--ed-row", line);
    this.addTable(spec);
    // A cell keeps its role in the table, so the button is within it.
    this.figure.querySelectorAll("tbody :is(th, td)").forEach((cell, at) => {
      const content = [...cell.childNodes];
      const button = add(cell, "div");
      button.append(...content);
      offer(button, spec.targets[at]);
    });
    const money = spec.money.length && add(this.figure, "div", "ed-money");
    this.money = spec.money.map(([name]) => add(add(money, "div", "", `${name} `), "strong", "ed-amount"));
    if (money) add(money, "div", "", spec.rival);
    add(this.figure, "figcaption", "", spec.caption);
  }

  addTable({ title, kinds, of_kinds, lanes }) {
    const table = add(this.figure, "table");
    table.setAttribute("aria-label", title);
    const head = add(add(table, "thead"), "tr");
    add(head, "th", "", "In all").scope = "col";
    kinds.forEach((kind, at) => (figureIn(head, "col", "", kind).textContent = this.written(of_kinds[at])));
    const body = add(table, "tbody");
    [this.totals, this.counts, this.bars] = [[], [], []];
    for (const { key, name, fates } of lanes) {
      const row = add(body, "tr");
      this.totals.push(figureIn(row, "row", "ed-total", name));
      fates.forEach((fate, kind) => {
        const ink = `var(--ed-${key}-${kind})`;
        this.dots.style.setProperty(`--ed-ink-${this.counts.length}`, ink);
        this.counts.push(figureIn(row, null, "ed-count", fate));
        this.bars.push(add(row.lastChild, "span", "ed-bar"));
        this.bars.at(-1).style.setProperty("--ed-ink", ink);
      });
    }
  }

  written(rows) {
    return wholeRows(rows / this.spec.rows > NOISE ? rows : 0);
  }

  // Clamped to each line, so that only the lines which change are styled again.
  endColour(at, share) {
    [...this.dots.children].forEach(({ style }, line) => {
      style.setProperty(`--ed-upto-${at}`, Math.min(Math.max(share, line / LINES), (line + 1) / LINES));
    });
  }

  move(stops) {
    if (!this.spec) return;
    const { rows, events, rest } = this.spec;
    const counts = stops.flatMap((stop) => stop.counts);
    this.figure.hidden = !counts.length;
    if (!counts.length) return;
    const lanes = counts.flatMap((count, at) => (at % 2 ? [] : [[count, counts[at + 1]]]));
    lanes.splice(rest, 0, [rows, events].map((total, at) => total - lanes.reduce((sum, lane) => sum + lane[at], 0)));
    lanes.forEach(([total], at) => write(this.totals[at], this.written(total)));
    let end = 0;
    lanes.flatMap(([total, some]) => [some, total - some]).forEach((cell, at) => {
      write(this.counts[at], this.written(cell));
      this.bars[at].style.setProperty("--ed-share", cell / ((at % 2 ? rows - events : events) || 1));
      this.endColour(at, (end += cell) / rows);
    });
    this.money.forEach((node, at) => write(node, stops[at].money));
  }
}
