import { sentence } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { Button } from "./controls.js";
import { Icon } from "./icon.js";
import { Notice } from "./layout.js";

const ERROR_TITLES = new Map([
  ["unreachable", "No connection"],
  ["unavailable", "The store is away"],
  ["forbidden", "Your token does not allow this"],
  ["not-found", "Not found"],
  ["frozen", "The fleet is frozen"],
  ["gone", "History no longer reaches that far"],
  ["too-many-affected", "This affects too many hosts"],
  ["outcome-unknown", "The change was not confirmed"],
]);
// The request itself is at fault, so sending it again cannot help.
const LASTING_STATUSES = [400, 410, 413, 422];

export function Empty({ icon = "inbox", title, action, children }) {
  return html`<div class="empty">
    <span class="empty-icon"><${Icon} name=${icon} /></span>
    <strong>${title}</strong>
    ${children && html`<p class="muted">${children}</p>`}
    ${action}
  </div>`;
}

export function Loading({ label = "Loading", lines = 3 }) {
  return html`<div class="loading" role="status">
    <span class="visually-hidden">${label}</span>
    ${Array.from({ length: lines }, () => html`<span class="skeleton" />`)}
  </div>`;
}

// The gateway's own words for this are Redis's, and are for its log.
const AWAY = "Nothing can be read or saved until it is back.";

/** `words` turns the error's message into what is shown. */
export function ErrorState({ error, title, retry, words = sentence }) {
  const heading = title ?? ERROR_TITLES.get(error.code) ?? "That did not work";
  // A query's error points at the place with a caret, which needs a fixed width.
  const isDrawn = error.problem?.position !== undefined;
  const mayRetry = retry && !LASTING_STATUSES.includes(error.status);
  return html`<${Notice} tone="bad" title=${heading}>
    <p class="error-detail ${isDrawn ? "mono" : ""}">
      ${isDrawn ? error.message : error.code === "unavailable" ? AWAY : words(error.message)}
    </p>
    ${mayRetry && html`<${Button} small onClick=${() => retry()}>Try again<//>`}
  <//>`;
}

/** Shows what `useLoad` gave. Its child is a function of the data. */
export function Loaded({ state: { data, error, loading, reload }, lines, children }) {
  return html`
    ${error && html`<${ErrorState} error=${error} retry=${reload} />`}
    ${data !== undefined ? children(data) : loading && html`<${Loading} lines=${lines} />`}
  `;
}
