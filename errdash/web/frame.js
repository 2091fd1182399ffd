// What the dashboard needs from the browser around Streamlit's widgets. frame.py is the server's side.
// Streamlit drops a script that holds anything like a tag, so this file has no "less than" sign.
(() => {
  if (window.errdashFrame) return;
  window.errdashFrame = true;

  const BUTTONS = "button:has(p)"; // those with a label: a stepper's quick clicks must all count
  const DOWNLOADS = '[class*="st-key-saves-"] button';
  const DRAFTS = { title: ".st-key-report-title", note: ".st-key-report-note" };
  const SIDEBAR_PICKERS = ".st-key-model, .st-key-positive, .st-key-variant, .st-key-run";
  const CLOSE_SIDEBAR = "section:has(.st-key-menu) button:not(:has(img))"; // the first after the logo
  const listen = (type, handle) => window.addEventListener(type, handle, true);

  // By the second click of a double click, another button may have moved under the pointer.
  listen("click", (event) => {
    if (event.detail > 1 && event.target.closest(BUTTONS)) {
      event.stopPropagation();
      event.preventDefault();
    }
  });

  // Streamlit reruns after Back and Forward, but does not say why. A new revision makes choices.py take up the URL.
  function markRevision() {
    const url = new URL(location);
    if (!url.searchParams.has("data") && !url.searchParams.has("project")) return;
    url.searchParams.set("revision", Math.random());
    history.replaceState(history.state, "", url);
  }
  listen("popstate", markRevision);
  // Chromium calls Streamlit's popstate listener before ours, and this one before both.
  window.navigation?.addEventListener("currententrychange", (event) => event.navigationType === "traverse" && markRevision());

  // Streamlit adds a step to Back at every change of the URL, and work such as an upload changes it several times.
  // So once the URL has named a job, each change takes the place of the one before, until the visitor acts again.
  let isSameStep = false;
  const pushState = history.pushState.bind(history);
  history.pushState = (...step) => {
    isSameStep ||= new URL(location).searchParams.has("job");
    return isSameStep ? history.replaceState(...step) : pushState(...step);
  };
  for (const type of ["pointerdown", "click", "keydown", "change", "drop", "popstate"]) listen(type, () => (isSameStep = false));

  // Leaving a field starts a run, and a download button is dead between that run's end and its redrawing.
  // So the field is left only by the click itself.
  listen("mousedown", (event) => event.target.closest(DOWNLOADS) && event.preventDefault());
  listen("click", ({ target }) => target.closest(DOWNLOADS)?.focus());

  // The link to the Data page has no path, so a new tab would open the present page instead.
  listen("pointerdown", ({ target }) => {
    const link = target.closest('.st-key-menu a[href^="?"]');
    if (link) link.href = `./${link.search}`;
  });

  // On a phone the sidebar covers the page that a choice in it has just changed.
  let isChoosing = false;
  listen("focusin", ({ target }) => {
    if (target.matches('[role="combobox"]')) isChoosing = Boolean(target.closest(SIDEBAR_PICKERS));
  });
  listen("pointerup", ({ target }) => {
    const hasChosen = target.closest(".st-key-menu a") || (isChoosing && target.closest('[role="option"]'));
    if (!hasChosen || !matchMedia("(max-width: 767px)").matches) return;
    setTimeout(() => document.querySelector(CLOSE_SIDEBAR)?.click(), 150);
  });

  // A field reaches the server only when it is left; until then the URL keeps its text for a refresh.
  // The pause is for Safari, which limits how often the URL may change.
  listen("input", ({ target }) => {
    const key = Object.keys(DRAFTS).find((name) => target.closest(DRAFTS[name]));
    if (!key) return;
    clearTimeout(target.draftTimer);
    target.draftTimer = setTimeout(() => {
      if (document.activeElement !== target) return;
      const url = new URL(location);
      if (target.value) url.searchParams.set(key, target.value);
      else url.searchParams.delete(key);
      history.replaceState(history.state, "", url);
    }, 150);
  });
})();
