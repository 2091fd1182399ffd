// What the dashboard needs from the browser around Streamlit's widgets. frame.py is the server's side.
// Streamlit drops a script that holds anything like a tag, so this file has no "less than" sign.
(() => {
  if (window.errdashFrame) return;
  window.errdashFrame = true;

  const BUTTONS = '[data-testid="stButton"], [data-testid="stFormSubmitButton"]';
  const DRAFTS = { title: ".st-key-report-title", note: ".st-key-report-note" };
  const SIDEBAR_PICKERS = ".st-key-model, .st-key-positive, .st-key-variant, .st-key-run";
  const CLOSE_SIDEBAR = '[data-testid="stSidebarCollapseButton"] button';
  const UPLOADING = "errdash-uploading";
  const listen = (type, handle) => window.addEventListener(type, handle, true);
  const frame = () => document.querySelector(".ed-frame");

  // By the second click of a double click, another button may have moved under the pointer.
  listen("click", (event) => {
    if (event.detail > 1 && event.target.closest(BUTTONS)) {
      event.stopPropagation();
      event.preventDefault();
    }
  });

  // A page opened in a new tab gets the data and the choices.
  function carryQuery() {
    for (const link of document.querySelectorAll('a[data-testid="stSidebarNavLink"]')) {
      if (link.search !== location.search) link.search = location.search;
    }
  }
  for (const type of ["pointerdown", "contextmenu", "focusin", "keydown"]) listen(type, carryQuery);

  // On a phone the sidebar covers the page that a choice in it has just changed.
  let isChoosing = false;
  listen("focusin", ({ target }) => {
    if (target.matches('[role="combobox"]')) isChoosing = Boolean(target.closest(SIDEBAR_PICKERS));
  });
  listen("pointerup", ({ target }) => {
    const hasChosen = target.closest('[data-testid="stSidebarNavLink"]') || (isChoosing && target.closest('[role="option"]'));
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

  // A refresh ends an upload before the server knows of it, so only this tab can tell.
  const notes = (() => {
    try {
      return sessionStorage;
    } catch {
      return null; // the browser forbids storage
    }
  })();
  let interrupted = notes?.getItem(UPLOADING) && !new URLSearchParams(location.search).has("job");
  let uploads;
  for (const type of ["change", "drop"]) {
    listen(type, ({ target, dataTransfer }) => {
      const files = dataTransfer?.files ?? target.files;
      if (files?.length && target.closest('[data-testid="stFileUploader"]')) notes?.setItem(UPLOADING, "yes");
    });
  }
  listen("click", () => frame()?.replaceChildren());

  function followUploads(marker) {
    if (marker.dataset.uploads !== uploads) {
      uploads = marker.dataset.uploads;
      notes?.removeItem(UPLOADING);
    }
    if (interrupted) {
      interrupted = false;
      const notice = document.createElement("div");
      notice.className = "ed-notice ed-warning";
      notice.textContent = "The page was reloaded before your file had arrived. Load the file again.";
      marker.append(notice);
    }
  }

  const fetched = new Set();
  function follow() {
    if (frame()) followUploads(frame());
    for (const { href, download } of document.querySelectorAll("a.ed-parcel")) {
      if (!fetched.has(href)) Object.assign(document.createElement("a"), { href, download }).click();
      fetched.add(href);
    }
    carryQuery();
  }
  new MutationObserver(follow).observe(document.body, { childList: true, subtree: true });
  follow();
})();
