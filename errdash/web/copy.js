// The control that copies a table, in the dashboard and the report. render/export.py writes its texts.
// Streamlit drops a script that holds anything like a tag, so this file has no "less than" sign.
(() => {
  if (window.errdashCopy) return;
  window.errdashCopy = true;

  // The clipboard's newer interface is missing on plain HTTP, where a shared dashboard often runs.
  function copy(text) {
    const field = Object.assign(document.body.appendChild(document.createElement("textarea")), { value: text });
    field.style.cssText = "position: fixed; top: 0; opacity: 0";
    field.select();
    const isCopied = document.execCommand("copy");
    field.remove();
    return isCopied;
  }

  function save(text, file) {
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: `${file}.csv` }).click();
  }

  document.addEventListener("click", async ({ target }) => {
    for (const open of document.querySelectorAll(".ed-copy[open]")) open.open = open.contains(target);
    const button = target.closest(".ed-copy button");
    if (!button) return;
    const { dataset } = button.closest(".ed-copy");
    const bytes = Uint8Array.from(atob(dataset.texts), (letter) => letter.charCodeAt(0));
    const texts = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
    if (button.value === "file") return save(texts.CSV, dataset.file);
    button.textContent = `${button.value} ${copy(texts[button.value]) ? "copied" : "was refused by the browser"}`;
    button.focus();
    setTimeout(() => (button.textContent = button.value), 1500);
  });
})();
