import { html } from "../lib/preact.js";
import { createStore } from "../lib/store.js";
import { Icon } from "./icon.js";

const SHOWN_MS = 8000;
const MOST_SHOWN = 4;
const toasts = createStore([]);

const dismiss = (item) => toasts.set(toasts.get().filter((other) => other !== item));

/** A passing message. Warnings and errors stay until they are dismissed. */
export function toast(message, { tone = "good" } = {}) {
  const item = { message, tone };
  toasts.set([...toasts.get(), item].slice(-MOST_SHOWN));
  if (tone === "good") setTimeout(() => dismiss(item), SHOWN_MS);
}

export function Toasts() {
  return html`<div class="toasts" aria-live="polite">
    ${toasts.use().map((item) => html`<div key=${item} class="toast ${item.tone}">
      <${Icon} name=${item.tone === "good" ? "check" : "alert"} />
      <div class="grow">${item.message}</div>
      <button type="button" class="button ghost small icon-only" aria-label="Dismiss"
        onClick=${() => dismiss(item)}><${Icon} name="close" /></button>
    </div>`)}
  </div>`;
}
