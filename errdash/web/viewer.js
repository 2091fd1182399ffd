// The viewer's side in the browser: it shows the HTML of cards.html, loads clips as they come into view, and reports
// clicks. The list stays while a row is open, so that coming back finds its pictures and its place.
/* global add, openRows */

const TINY_PIXELS = 100; // a smaller picture is enlarged without blurring
const viewers = new WeakMap();

class Viewer {
  constructor(parent) {
    this.node = add(parent, "div", "ed-viewer");
    this.list = add(this.node, "div");
    this.row = add(this.node, "div");
    this.shown = {};
    this.watcher = new IntersectionObserver((entries) => entries.forEach((entry) => entry.isIntersecting && this.load(entry.target)));
    this.node.addEventListener("click", (event) => this.handleClick(event));
  }

  show({ html: list, row }, send) {
    this.send = send;
    const before = this.shown;
    const pressed = this.node.contains(document.activeElement) ? document.activeElement : null;
    const lastRow = this.row.querySelector("[data-open]")?.dataset.open;
    this.shown = { list, row };
    if (list !== before.list) this.fill(this.list, list);
    if (row !== before.row) this.fill(this.row, row);
    this.list.hidden = Boolean(row);
    if (before.list === undefined || (list === before.list && row === before.row)) return;
    // The focus, and with it the view, goes to whatever took the place of the button that was pressed.
    // A similar row may not be in the list.
    if (!row && lastRow) return (this.list.querySelector(`[data-row="${lastRow}"]`) ?? this.list.querySelector(".ed-open"))?.focus();
    if (!pressed && !row) return;
    const twins = [...(row ? this.row : this.list).querySelectorAll("button")];
    const twin = twins.find((button) => button.textContent === pressed?.textContent) ?? twins[0];
    twin?.focus({ preventScroll: true });
    twin?.scrollIntoView({ block: twin.dataset.sort === undefined ? "end" : "nearest", inline: "nearest" });
  }

  fill(place, html) {
    for (const clip of place.querySelectorAll(".ed-clip")) this.watcher.unobserve(clip);
    // eslint-disable-next-line no-restricted-properties -- the server's templates have escaped every text
    place.innerHTML = html;
    for (const clip of place.querySelectorAll(".ed-clip:has([data-src])")) this.watcher.observe(clip);
    this.countMissing();
  }

  load(clip) {
    this.watcher.unobserve(clip);
    const source = clip.querySelector("[data-src]");
    if (!source) return;
    source.onload = () => source.classList.toggle("ed-tiny", source.naturalWidth < TINY_PIXELS);
    source.onerror = () => {
      clip.classList.add("ed-missing");
      this.countMissing();
    };
    source.src = source.dataset.src;
    delete source.dataset.src;
  }

  countMissing() {
    const missing = this.list.querySelectorAll(".ed-missing");
    const status = this.list.querySelector(".ed-missing-count");
    if (!status || !missing.length) return;
    const noun = missing[0].dataset.kind + (missing.length === 1 ? " on this page is" : "s on this page are");
    status.textContent = `${missing.length} ${noun} missing or broken.`;
  }

  handleClick({ target }) {
    if (target.closest(".ed-link")) return copyLink(target);
    const isReading = target.closest("audio") || !getSelection().isCollapsed;
    const button = target.closest("button") ?? (isReading ? null : target.closest(".ed-card, tbody tr")?.querySelector(".ed-open"));
    if (button && Object.keys(button.dataset).length) openRows(this.send, { ...button.dataset });
  }

  remove() {
    this.watcher.disconnect();
    this.node.remove();
  }
}

// The clipboard's newer interface is missing on plain HTTP, where a shared dashboard often runs.
function copyLink(button) {
  const field = Object.assign(add(button.parentElement, "input"), { value: location.href });
  field.select();
  button.textContent = document.execCommand("copy") ? "Link copied" : "Copy the address bar";
  field.remove();
  button.focus();
  setTimeout(() => (button.textContent = "Copy link"), 1500);
}

// The entry point that Streamlit calls, again whenever the data or the theme change.
export default function mount({ parentElement, data, setTriggerValue }) {
  if (!viewers.has(parentElement)) viewers.set(parentElement, new Viewer(parentElement));
  const viewer = viewers.get(parentElement);
  viewer.show(data, setTriggerValue);
  return () => {
    viewers.delete(parentElement);
    viewer.remove();
  };
}
