// A drop zone that sends its files to frame.receive_upload, and then tells the page. It is joined to dom.js.
/* global add, write */

const UPLOADING = "errdash-uploading";
const MB = 1 << 20;
const SENT_AT_ONCE = 4;

const isMedia = (file) => /^(image|audio)\//.test(file.type);

// A refresh ends an upload before the server knows of it, so only this tab can tell.
const notes = (() => {
  try {
    return sessionStorage;
  } catch {
    return null; // the browser forbids storage
  }
})();

async function listFiles(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { droppedPath: entry.fullPath.slice(1) })]; // cat/1.png is not dog/1.png
  }
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    for (const child of entries) if (!child.name.startsWith(".")) files.push(...(await listFiles(child)));
  }
}

// errdash gives its reasons as plain text. Any other answer is from a proxy on the way.
function explainRefusal(request) {
  const isOurs = request.getResponseHeader("content-type")?.startsWith("text/plain") && request.status < 500;
  if (isOurs && request.responseText) return request.responseText;
  if (request.status === 413) return "It is too large for this server. Save it as Parquet, or ask whoever runs the server to raise the limit.";
  if (request.status >= 500) return "The server did not answer. Try again in a moment.";
  return "The server refused it. Reload the page, and try again.";
}

// fetch cannot report the progress of an upload.
function send(url, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded }) => onProgress(loaded / (file.size || 1));
    request.onerror = request.onabort = () => reject(new Error("The connection was cut. Try again."));
    request.onload = () => (request.status === 204 ? resolve() : reject(new Error(explainRefusal(request))));
    request.open("PUT", url);
    request.send(file);
  });
}

class DropZone {
  constructor(parent) {
    const root = add(parent, "div", "ed-upload");
    this.label = add(root, "p");
    const zone = add(root, "div", "ed-zone");
    this.button = add(zone, "button");
    this.status = add(zone, "span");
    this.input = Object.assign(add(zone, "input"), { type: "file", hidden: true });
    this.problem = Object.assign(add(root, "div", "ed-notice ed-error"), { role: "alert", hidden: true });

    this.button.onclick = () => this.input.click();
    this.input.onchange = () => this.upload([...this.input.files]);
    zone.ondragover = (event) => {
      event.preventDefault();
      zone.classList.add("ed-over");
    };
    zone.ondragleave = () => zone.classList.remove("ed-over");
    zone.ondrop = async (event) => {
      event.preventDefault();
      zone.classList.remove("ed-over");
      const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
      const lists = items.map((item) => (item.webkitGetAsEntry() ? listFiles(item.webkitGetAsEntry()) : item.getAsFile()));
      this.upload((await Promise.all(lists)).flat());
    };
    const sender = notes?.getItem(UPLOADING); // the page load that was sending a file
    if (sender && sender !== String(performance.timeOrigin) && !parent.closest("details:not([open])")) {
      notes.removeItem(UPLOADING);
      this.showProblem("The page was reloaded or left before your file had arrived. Load the file again.");
    }
  }

  update(settings, tellPage) {
    Object.assign(this, { settings, tellPage });
    const isFolder = settings.several === "directory";
    Object.assign(this.input, { multiple: Boolean(settings.several), webkitdirectory: isFolder });
    write(this.label, settings.label);
    write(this.button, isFolder ? "Choose a folder" : settings.several ? "Choose files" : "Choose a file");
    if (!this.button.disabled) this.showLimit();
  }

  showLimit() {
    write(this.status, `Up to ${this.settings.limitMb.toLocaleString("en")} MB a file`);
  }

  showProblem(text) {
    write(this.problem, text);
    this.problem.hidden = !text;
  }

  async upload(files) {
    this.input.value = "";
    if (!files.length) return;
    if (files.length > 1 && !this.settings.several) return this.showProblem("Drop one file here.");
    // Whichever drop ended first would lead to another page, and the other would be lost.
    if (window.errdashIsSending) return this.showProblem("Other files are still being sent. Add these once they have arrived.");
    window.errdashIsSending = true;
    const drop = { id: String(Math.random()), isComplete: false };
    this.showProblem("");
    this.button.disabled = true;
    notes?.setItem(UPLOADING, performance.timeOrigin);
    try {
      // Tables go one by one, since their order is that of the models.
      for (const file of files.filter((file) => !isMedia(file))) {
        await this.sendFile(file, drop.id, (name, share) => `Sending ${name}: ${Math.round(100 * share)}%`);
      }
      await this.sendMedia(files.filter(isMedia), drop.id);
      drop.isComplete = true;
    } catch (error) {
      this.showProblem(error.message);
    }
    window.errdashIsSending = false;
    if (!this.button.isConnected) return notes?.setItem(UPLOADING, "left");
    // Leaving the page fails the request too, and the next page must still find the note.
    setTimeout(() => notes?.removeItem(UPLOADING), drop.isComplete ? 0 : 1000);
    this.button.disabled = false;
    this.showLimit();
    this.tellPage("drop", drop);
  }

  async sendMedia(files, drop) {
    const waiting = [...files];
    const describe = () => `Sending file ${files.length - waiting.length} of ${files.length}`;
    const sendInTurn = async () => {
      try {
        while (waiting.length) await this.sendFile(waiting.pop(), drop, describe);
      } finally {
        waiting.length = 0; // one failure stops the others
      }
    };
    const results = await Promise.allSettled(Array.from({ length: SENT_AT_ONCE }, sendInTurn));
    const failure = results.find((result) => result.status === "rejected");
    if (failure) throw failure.reason;
  }

  async sendFile(file, drop, describe) {
    const name = file.droppedPath || file.webkitRelativePath || file.name;
    const { url, limitMb } = this.settings;
    const showProgress = (share) => write(this.status, describe(name, share));
    try {
      if (file.size > limitMb * MB) throw new Error(`It is larger than ${limitMb.toLocaleString("en")} MB.`);
      showProgress(0);
      await send(`${url}?${new URLSearchParams({ name, drop })}`, file, showProgress);
    } catch (cause) {
      throw new Error(`“${name}” did not arrive, so nothing was loaded. ${cause.message}`, { cause });
    }
  }
}

// The entry point that Streamlit calls, again whenever the settings change.
const zones = new WeakMap();
export default function mountZone({ parentElement, data, setTriggerValue }) {
  if (!zones.has(parentElement)) zones.set(parentElement, new DropZone(parentElement));
  zones.get(parentElement).update(data, setTriggerValue);
}
