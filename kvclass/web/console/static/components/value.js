// A stored value, shown so that no two different values look alike.
import { REDACTED, stringify, typeOf } from "../lib/json.js";
import { html, useState } from "../lib/preact.js";
import { Icon } from "./icon.js";

const INVISIBLE = /((?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}])/gu;
const ESCAPE = /(\\u[0-9a-f]{4}|\\.)/;
const STRING = /("[^"\\]*(?:\\.[^"\\]*)*")/;
const ONE_LINE = 60;

const unicodeEscape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** JSON in which every character that cannot be seen is an escape. */
export function visibleJson(value, indent = 0) {
  const escaped = (found) => (found === "\n" ? found : found.split("").map(unicodeEscape).join(""));
  return stringify(value, indent).replace(INVISIBLE, escaped);
}

function marked(text, pattern, mark) {
  return text.split(pattern).map((part, index) => (index % 2 ? mark(part) : part));
}

const markEscapes = (text) =>
  marked(text, ESCAPE, (part) => html`<span class="value-escape">${part}</span>`);

const markStrings = (text) =>
  marked(text, STRING, (part) => html`<span class="value-string">${markEscapes(part)}</span>`);

/** Long values are cut at `limit` characters, behind a button. `inline` keeps to one line. */
export function Value({ value, inline, limit = 400 }) {
  const [isWhole, setWhole] = useState(false);
  if (value === undefined) return html`<span class="value-absent">not set</span>`;
  if (value === REDACTED) {
    return html`<span class="badge" title="Only admins see this value">
      <${Icon} name="lock" />redacted
    </span>`;
  }
  const type = typeOf(value);
  const compact = visibleJson(value);
  const text = inline || compact.length <= ONE_LINE ? compact : visibleJson(value, 2);
  const isLong = text.length > limit;
  const shown = isLong && !isWhole ? `${text.slice(0, limit)}…` : text;
  return html`
    <code class="value value-${type} ${inline ? "inline" : ""}" data-type=${type}
      title=${inline ? shown : type}
    >${type === "text" ? markEscapes(shown) : markStrings(shown)}</code>
    ${isLong && !inline && html` <button type="button" class="link small"
      onClick=${() => setWhole(!isWhole)}>${isWhole ? "Show less" : "Show all"}</button>`}
  `;
}

export function ValueChange({ before, after }) {
  return html`<span class="value-change">
    <span><${Value} value=${before} /></span>
    <span class="muted" role="img" aria-label="becomes">→</span>
    <span><${Value} value=${after} /></span>
  </span>`;
}
