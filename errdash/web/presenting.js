// Presenting, for the dashboard and the report alike: the keys and buttons that turn the slides.
// presenting.css applies for as long as the bar is on the page.

const OWNS_ARROWS = "input, textarea, select";

class Deck {
  constructor(parent, turned, left) {
    Object.assign(this, { turned, left });
    this.bar = Object.assign(parent.appendChild(document.createElement("nav")), { className: "ed-deck-bar", ariaLabel: "Slides" });
    this.button("Leave", "Escape", left);
    this.back = this.button("Back", "ArrowLeft", () => this.turnTo(this.at - 1));
    this.place = Object.assign(this.bar.appendChild(document.createElement("span")), { role: "status" });
    this.next = this.button("Next", "ArrowRight", () => this.turnTo(this.at + 1));
    this.listening = new AbortController();
    window.addEventListener("keydown", (event) => this.pressed(event), { signal: this.listening.signal });
  }

  button(textContent, ariaKeyShortcuts, onclick) {
    return Object.assign(this.bar.appendChild(document.createElement("button")), { textContent, ariaKeyShortcuts, onclick });
  }

  // A focused slider or field keeps its own keys. Page Up and Page Down always turn, since a clicker sends them.
  pressed(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.closest('[role="dialog"]')) return; // the viewer is open over the slide
    if (event.key === "Escape") return this.left();
    const { at, count } = this;
    const arrows = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: count - 1 };
    const wanted = { PageUp: at - 1, PageDown: at + 1, ...(event.target.closest(OWNS_ARROWS) ? {} : arrows) }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    this.turnTo(wanted);
  }

  turnTo(at) {
    if (at < 0 || at >= this.count || at === this.at) return;
    this.show(at, this.count);
    this.turned(at);
  }

  show(at, count) {
    Object.assign(this, { at, count });
    this.place.textContent = `${at + 1} of ${count}`;
    this.back.ariaDisabled = at === 0;
    this.next.ariaDisabled = at === count - 1;
  }

  remove() {
    this.listening.abort();
    this.bar.remove();
  }
}

// A report holds all its slides. Each borrows its picture from the page, so that a moved threshold is the same in both.
export function offerSlides(button, stage) {
  const slides = [...stage.querySelectorAll(".ed-slide")];
  let deck, scrolled, giveBack;

  function show(at) {
    giveBack?.();
    slides.forEach((slide, which) => (slide.hidden = which !== at));
    const picture = document.querySelector(`.panel[data-key="${slides[at]?.dataset.picture}"]`);
    const gap = document.createComment("");
    picture?.replaceWith(gap);
    if (picture) slides[at].append(picture);
    giveBack = () => picture && gap.replaceWith(picture);
    stage.hidden = !slides[at];
    history.replaceState(null, "", slides[at] ? `#present=${at + 1}` : "#");
    scrollTo(0, 0);
  }

  function leave() {
    deck.remove();
    show(-1);
    button.focus({ preventScroll: true });
    scrollTo(0, scrolled);
  }

  function enter(at) {
    scrolled = scrollY;
    deck = new Deck(stage, show, leave);
    deck.show(at, slides.length);
    show(at);
  }

  button.hidden = !slides.length;
  button.onclick = () => enter(0);
  addEventListener("beforeprint", () => stage.hidden || leave());
  const linked = Number(new URLSearchParams(location.hash.slice(1)).get("present")) - 1;
  if (slides[linked]) enter(linked);
}

// The entry point that Streamlit calls. The server draws one slide at a time.
const decks = new WeakMap();
export default function mountDeck({ parentElement, data, setTriggerValue }) {
  const turned = (at) => {
    deck.awaited = at;
    setTriggerValue("slide", at + 1);
  };
  const deck = decks.get(parentElement) ?? new Deck(parentElement, turned, () => setTriggerValue("leave", true));
  decks.set(parentElement, deck);
  document.body.classList.add("ed-presenting");
  // An answer to an earlier key press must not undo a later one.
  if (deck.awaited === data.at || deck.count !== data.count) deck.awaited = undefined;
  deck.show(deck.awaited ?? data.at, data.count);
  return () => {
    decks.delete(parentElement);
    document.body.classList.remove("ed-presenting");
    deck.remove();
  };
}
