// Verdicts on their way to the server. They go in order, one request at a time, and each stays in the tab's storage
// until the server has it on disk. Sending one twice does no harm. ui/desk.py is the server's side.

const STORAGE_KEY = "errdash-unsaved-verdicts";
const RETRY_MS = 2000;
const PATIENCE_MS = 120_000; // the first verdict writes the whole project
const MOST_AT_ONCE = 100;

export async function post(url, body) {
  const request = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(url, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  return answer ?? { problem: "The server does not answer." };
}

export class Outbox {
  constructor() {
    this.entries = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]");
    this.problem = "";
    addEventListener("beforeunload", (event) => this.problem && this.waiting.length && event.preventDefault());
  }

  // Only those that were given on the data now open. Others wait until theirs are open again.
  get waiting() {
    return this.entries.filter((entry) => entry.scope === this.scope);
  }

  // `scopes` names the open data, and then what they were called before they became a project.
  connect(url, scopes, listener) {
    Object.assign(this, { url, scope: scopes[0], listener });
    for (const entry of this.entries) if (scopes.includes(entry.scope)) entry.scope = this.scope;
    this.store();
    this.flush();
  }

  push(entry) {
    this.entries.push({ ...entry, scope: this.scope });
    this.store();
    this.flush();
  }

  drop(entries) {
    this.entries = this.entries.filter((entry) => !entries.includes(entry));
    this.problem = "";
    this.store();
  }

  store() {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(this.entries));
  }

  async flush() {
    const sent = this.waiting.slice(0, MOST_AT_ONCE);
    if (this.isSending || !sent.length) return;
    clearTimeout(this.retry);
    this.isSending = true;
    const answer = await post(this.url, { save: sent });
    this.isSending = false;
    if (answer.problem) {
      this.problem = answer.problem;
      this.retry = setTimeout(() => this.flush(), RETRY_MS);
    } else {
      this.drop(sent);
      this.flush();
    }
    this.listener?.(answer, sent);
  }
}
