import { Button, formatNumber, html, useState } from "../../shell.js";

const FIRST_SHOWN = 50;
const WORTH_A_FILTER = 10;

/** A fold of the inherited `rows` that the node says nothing about. Its child draws one. */
export function InheritedList({ noun, rows, children }) {
  const [isOpen, setOpen] = useState(false);
  const [filter, setFilter] = useState("");
  const [limit, setLimit] = useState(FIRST_SHOWN);
  if (!rows.length) return null;
  const found = rows
    .filter((row) => row.label.toLowerCase().includes(filter.trim().toLowerCase()))
    .sort((a, b) => (a.label < b.label ? -1 : 1));
  return html`<details class="edit-inherited" open=${isOpen}
    onToggle=${(event) => setOpen(event.currentTarget.open)}
  >
    <summary>Inherited ${noun} <span class="muted">${formatNumber(rows.length)}</span></summary>
    ${isOpen && html`<div class="stack tight">
      ${(rows.length > WORTH_A_FILTER || filter) && html`<input type="search" value=${filter}
        aria-label="Filter inherited ${noun}" placeholder="Filter…"
        onKeyDown=${(event) => event.key === "Enter" && event.preventDefault()}
        onInput=${(event) => setFilter(event.currentTarget.value)} />`}
      <ul class="plain-list">
        ${found.slice(0, limit).map((row) => html`<li key=${row.key}>${children(row)}</li>`)}
      </ul>
      ${!found.length && html`<p class="muted">None has that in its name.</p>`}
      ${found.length > limit && html`<div><${Button} small onClick=${() => setLimit(Infinity)}>
        Show all ${formatNumber(found.length)}
      <//></div>`}
    </div>`}
  </details>`;
}

export const Source = ({ of: { source } }) =>
  source ? html`<span class="hint">from ${source}</span>` : null;
