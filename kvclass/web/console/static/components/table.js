import { html } from "../lib/preact.js";

/**
 * `columns` are `{label, cell(row, index), class, hideLabel}`. On a phone, the cells of a table that
 * `wraps` flow like words, and one of the class `own-line` starts a line.
 */
export function Table({ label, columns, rows, rowKey, empty, wraps }) {
  if (!rows.length && empty) return empty;
  return html`<div class="table-scroll" role="group" aria-label=${label} tabindex="0">
    <table class="table ${wraps ? "wraps" : ""}" aria-label=${label}>
      <thead><tr>
        ${columns.map((column) => html`<th scope="col" class=${column.class}>
          <span class=${column.hideLabel ? "visually-hidden" : undefined}>${column.label}</span>
        </th>`)}
      </tr></thead>
      <tbody>
        ${rows.map((row, index) => html`<tr key=${rowKey ? rowKey(row) : index}>
          ${columns.map((each) => html`<td class=${each.class}>${each.cell(row, index)}</td>`)}
        </tr>`)}
      </tbody>
    </table>
  </div>`;
}
