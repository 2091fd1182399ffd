// The queue of rows to check. It holds a few cards ahead, so the next is there at once, and a verdict always names
// the card that was on the screen. ui/desk.py is the server's side.
/* global add, write, post, Outbox */

const FEWEST_AHEAD = 5; // below this, more are fetched
const MOST_BEHIND = 50; // that can be undone in a row
const MOST_MATCHES = 10;
const PAUSE_MS = 1000; // after a fetch that brought nothing
const TINY_PIXELS = 100;
const FIELDS = "input, textarea, select, [contenteditable], [role=dialog], [role=listbox], [role=grid]";
const KEYS = { k: "keep", s: "suggestion", a: "another", c: "unsure", u: "undo" };
const queues = new WeakMap();
const outbox = (window.errdashOutbox ??= new Outbox()); // it goes on sending after the page is left

function fill(node, html) {
  // eslint-disable-next-line no-restricted-properties -- the server's templates have escaped every text
  node.innerHTML = html;
  for (const source of node.querySelectorAll("[data-src]")) {
    source.onload = () => source.classList.toggle("ed-tiny", source.naturalWidth < TINY_PIXELS);
    source.onerror = () => source.parentElement.classList.add("ed-missing");
    source.src = source.dataset.src; // now, so that it has arrived when its turn comes
    delete source.dataset.src;
  }
  return node;
}

class Queue {
  constructor(parent, frame) {
    this.node = fill(add(parent, "div", "ed-queue"), frame);
    this.parts = Object.fromEntries([...this.node.querySelectorAll("[data-part]")].map((node) => [node.dataset.part, node]));
    this.listeners = new AbortController();
    addEventListener("keydown", (event) => this.handleKey(event), { signal: this.listeners.signal, capture: true });
    this.node.addEventListener("click", (event) => this.handleClick(event));
    this.parts.search.addEventListener("input", () => this.listMatches());
  }

  show(data, send) {
    const isOther = data.name !== this.data?.name || !data.scopes.includes(this.data.scopes[0]);
    const isSame = JSON.stringify(data) === JSON.stringify(this.data); // as when only the theme has changed
    Object.assign(this, { data, send, names: new Map(data.classes) });
    if (isSame) return;
    outbox.connect(data.url, data.scopes, (answer, sent) => this.handleSaved(answer, sent));
    if (isOther) this.start(data.behind);
    // The row on the screen stays, whatever the server would show first: a key may be on its way down.
    const fresh = this.prepare(data.deal.cards);
    const [shown] = this.ahead;
    const twin = fresh.find((card) => card.id === shown?.id);
    const first = shown ? [twin ?? shown] : [];
    this.ahead = [...first, ...fresh.filter((card) => card !== twin)];
    this.hasMore = data.deal.has_more;
    this.takeProgress(data.deal);
    this.draw();
  }

  start(behind) {
    const waiting = new Map(outbox.waiting.map((entry) => [entry.id, entry.action]));
    Object.assign(this, { ahead: [], judged: new Set(), saved: [], progress: this.data.deal, goesOn: false, last: "" });
    this.behind = behind.filter((card) => !waiting.has(card.id)).map((card) => this.build(card));
    for (const [id, action] of waiting) if (action !== "undo") this.judged.add(id);
    this.parts.picker.hidden = true;
  }

  build(card) {
    const known = this.ahead.find((held) => held.id === card.id && held.html === card.html);
    return { ...card, node: known?.node ?? fill(document.createElement("div"), card.html) };
  }

  prepare(cards) {
    return cards.filter((card) => !this.judged.has(card.id)).map((card) => this.build(card));
  }

  takeProgress(deal) {
    // A settled disagreement leaves the server's queue, so its count would never rise.
    if (deal.revision >= this.progress.revision && !(this.data.settles && this.judged.size)) this.progress = deal;
  }

  // The card that a key would judge.
  get current() {
    const [card] = this.ahead;
    return card && (this.goesOn || !card.is_past_stop) ? card : null;
  }

  async fetchMore() {
    if (this.isFetching || !this.hasMore || this.ahead.length >= FEWEST_AHEAD) return;
    const { url } = this.data;
    this.isFetching = true;
    const deal = await post(url, { held: [...this.ahead, ...this.behind, ...outbox.waiting].map(({ id }) => id) });
    const cards = deal.problem || url !== this.data.url ? [] : deal.cards;
    const fresh = this.prepare(cards.filter((card) => !this.ahead.some(({ id }) => id === card.id)));
    this.ahead.push(...fresh);
    if (url === this.data.url) {
      this.dealProblem = deal.problem;
      this.hasMore = deal.has_more ?? true;
      if (!deal.problem) this.takeProgress(deal);
      this.draw();
      if (this.hasMore && !fresh.length) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    this.isFetching = false;
    if (this.node.isConnected) this.fetchMore();
  }

  handleSaved(answer, sent) {
    if (!this.node.isConnected) return;
    if (!answer.problem) {
      this.saved.push(...sent.map((entry) => ({ ...entry, revision: answer.revision })));
      // The page is drawn again only where the work pauses anyway, and to follow the data into their new project.
      const isAtEnd = !this.current && (this.ahead.length || !this.hasMore) && !outbox.waiting.length;
      if (answer.has_moved || isAtEnd) this.refresh();
    }
    this.draw();
  }

  refresh() {
    this.send("refresh", Date.now());
  }

  give(label) {
    const card = this.ahead.shift();
    this.judged.add(card.id);
    this.behind = [...this.behind.slice(1 - MOST_BEHIND), card];
    const outcome = label === null ? "cannot tell" : `${label === card.given ? "kept as" : "changed to"} ${this.names.get(label)}`;
    this.last = `Row ${card.number}: ${outcome}.`;
    outbox.push({ ...this.describe(card, 1), action: "give", label });
  }

  // `step` is what the entry does to the count of this queue.
  describe(card, step) {
    return { id: card.id, settles: this.data.settles, queue: this.data.name, step: card.is_past_stop ? 0 : step };
  }

  undo() {
    const card = this.behind.pop();
    this.judged.delete(card.id);
    this.ahead = [card, ...this.ahead.filter(({ id }) => id !== card.id)];
    this.goesOn ||= card.is_past_stop;
    this.last = `Row ${card.number}: your verdict was taken back.`;
    outbox.push({ ...this.describe(card, -1), action: "undo", label: null });
  }

  canDo(action) {
    if (Object.values(KEYS).includes(action) && outbox.problem && outbox.waiting.length) return false; // more verdicts would only pile up unsaved
    if (action === "undo") return this.behind.length > 0;
    if (action === "suggestion") return Boolean(this.current) && this.current.suggested !== null;
    if (action === "another") return Boolean(this.current) && this.names.size > 2;
    return !(action === "keep" || action === "unsure") || Boolean(this.current);
  }

  act(action) {
    if (!this.canDo(action)) return;
    this.parts.picker.hidden = action !== "another" || !this.parts.picker.hidden;
    if (action === "keep") this.give(this.current.given);
    if (action === "suggestion") this.give(this.current.suggested);
    if (action === "unsure") this.give(null);
    if (action === "undo") this.undo();
    if (action === "go-on") this.goesOn = true;
    if (action === "update") this.refresh();
    if (action === "discard") this.discard();
    if (!this.parts.picker.hidden) this.openPicker();
    this.draw();
  }

  discard() {
    outbox.drop(outbox.waiting);
    this.start([]);
    this.hasMore = true;
  }

  openPicker() {
    this.picking = this.current.id;
    this.parts.search.value = "";
    this.listMatches();
    this.parts.search.focus({ preventScroll: true });
  }

  // An exact match comes first, and then those that start so: "1" must not pick "10".
  listMatches() {
    const wanted = this.parts.search.value.trim().toLowerCase();
    const rank = (text) => (text === wanted ? 0 : text.startsWith(wanted) ? 1 : text.includes(wanted) ? 2 : 3);
    const ranked = this.data.classes.map(([label, name]) => ({ label, name, rank: Math.min(rank(name.toLowerCase()), rank(label.toLowerCase()) + 0.5) }));
    const matches = ranked.filter((match) => match.rank < 3).sort((first, second) => first.rank - second.rank);
    const shown = matches.slice(0, MOST_MATCHES);
    this.parts.matches.replaceChildren();
    for (const [place, { label, name }] of shown.entries()) {
      Object.assign(add(this.parts.matches, "li", "", name), { role: "option", id: `ed-match-${place}` }).dataset.label = label;
    }
    const rest = matches.length - shown.length;
    write(this.parts.rest, !matches.length ? "No class matches." : rest ? `${rest.toLocaleString("en")} more. Type to find them.` : "");
    this.highlight(wanted ? 0 : -1);
  }

  highlight(place) {
    const options = [...this.parts.matches.children];
    this.place = Math.min(place, options.length - 1);
    options.forEach((option, at) => (option.ariaSelected = at === this.place));
    this.parts.search.setAttribute("aria-activedescendant", options[this.place]?.id ?? "");
  }

  closePicker(label) {
    this.parts.picker.hidden = true;
    this.parts.another.focus({ preventScroll: true });
    if (label !== undefined && this.canDo("another") && this.current.id === this.picking) this.give(label);
    this.draw();
  }

  handlePickerKey(event) {
    const option = this.parts.matches.children[this.place];
    if (event.key === "ArrowDown") this.highlight(this.place + 1);
    else if (event.key === "ArrowUp") this.highlight(Math.max(this.place - 1, 0));
    else if (event.key === "Escape") this.closePicker();
    else if (event.key === "Enter" && !event.isComposing && option) this.closePicker(option.dataset.label);
    else return;
    event.preventDefault();
  }

  handleKey(event) {
    const isOurs = this.node.contains(event.target);
    // A held key must neither judge rows unseen, by itself or through the button in focus, nor fill the search.
    if (event.repeat && isOurs && (event.key === "Enter" || event.key === " " || event.key === this.heldKey)) return event.preventDefault();
    if (event.target === this.parts.search) return this.handlePickerKey(event);
    const action = KEYS[event.key?.toLowerCase()];
    const isElsewhere = event.target.closest(FIELDS) || document.querySelector("[role=dialog]");
    if (!action || isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation(); // Streamlit has keys of its own
    this.heldKey = event.key;
    if (!event.repeat) this.act(action);
  }

  handleClick({ target, detail }) {
    if (detail > 1) return; // the second half of a double click would land on the next row
    const option = target.closest("[data-label]");
    const button = target.closest("[data-action]");
    if (option) this.closePicker(option.dataset.label);
    else if (button) this.act(button.dataset.action);
  }

  draw() {
    const { parts, current } = this;
    if (parts.stage.firstChild !== (current?.node ?? null)) parts.stage.replaceChildren(...(current ? [current.node] : []));
    for (const action of Object.values(KEYS)) parts[action].ariaDisabled = !this.canDo(action);
    parts.another.hidden = this.names.size <= 2;
    parts.suggestion.hidden = !this.data.suggests && this.names.size > 2;
    write(parts.given, current ? this.names.get(current.given) : "");
    write(parts.suggested, this.names.get(current?.suggested) ?? "…");
    parts.stop.hidden = Boolean(current) || !this.ahead.length;
    parts.end.hidden = this.ahead.length > 0 || this.hasMore;
    parts.fetching.hidden = this.ahead.length > 0 || !this.hasMore;
    write(parts.fetching, this.dealProblem ?? "Fetching the next rows…");
    this.drawProgress();
    this.drawSaving();
    this.fetchMore();
  }

  drawProgress() {
    const { revision, goal } = this.progress;
    const uncounted = [...this.saved.filter((entry) => entry.revision > revision), ...outbox.waiting];
    const steps = uncounted.reduce((sum, entry) => sum + (entry.queue === this.data.name ? entry.step : 0), 0);
    const done = Math.min(Math.max(this.progress.done + steps, 0), goal);
    const past = this.current?.is_past_stop ? " · past the point to stop at" : "";
    write(this.parts.count, `${done.toLocaleString("en")} of ${goal.toLocaleString("en")} ${this.data.noun}${past}`);
    Object.assign(this.parts.progress, { max: goal || 1, value: done });
  }

  drawSaving() {
    const { parts } = this;
    const unsaved = outbox.waiting.length;
    write(parts.last, this.last);
    write(parts.saving, !unsaved ? this.data.where : outbox.problem ? "Not saved" : "Saving…");
    parts.update.hidden = !this.saved.some((entry) => entry.revision > this.data.deal.revision);
    parts.failure.hidden = !(outbox.problem && unsaved);
    write(parts.problem, `${unsaved === 1 ? "Your last verdict is" : `Your last ${unsaved} verdicts are`} not saved. ${outbox.problem}`);
  }

  remove() {
    this.listeners.abort();
    this.node.remove();
  }
}

// The entry point that Streamlit calls, again whenever the data or the theme change.
export default function mount({ parentElement, data, setTriggerValue }) {
  if (!queues.has(parentElement)) queues.set(parentElement, new Queue(parentElement, data.frame));
  const queue = queues.get(parentElement);
  queue.show(data, setTriggerValue);
  return () => {
    queues.delete(parentElement);
    queue.remove();
  };
}
