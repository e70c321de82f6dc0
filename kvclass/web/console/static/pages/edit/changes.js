// Slots and their values, in words.
import { html, json, Value } from "../../shell.js";
import { partsOf, UNSET } from "./draft.js";

const TITLES = { parent: "Parents", match: "Rule" };

export function slotTitle(key) {
  const [section, ...names] = partsOf(key);
  const title = TITLES[section] ?? section[0].toUpperCase() + section.slice(1);
  return `${title} ${names.join("::")}`.trim();
}

export function SlotValue({ of: key, value }) {
  const [section] = partsOf(key);
  const words = (text) => html`<span class="value-absent">${text}</span>`;
  if (value === undefined) return words("not declared");
  if (value === UNSET) return words("unset");
  if (value instanceof json.Unfinished) return html`<code>${value.text}</code>`;
  if (section === "parent") return value.length ? value.join(", ") : words("none");
  if (["class", "kind", "priority"].includes(section)) return value;
  return html`<${Value} value=${value} />`;
}

export function Changes({ label, changes }) {
  return html`<div role="group" aria-label=${label} class="stack tight">
    <h3>${label}</h3>
    <ul class="edit-changes plain-list">
      ${changes.map(({ key, before, after }) => html`<li>
        <span class="name">${slotTitle(key)}</span>${" "}
        <span class="value-change">
          <span><${SlotValue} of=${key} value=${before} /></span>
          <span class="muted" role="img" aria-label="becomes">→</span>
          <span><${SlotValue} of=${key} value=${after} /></span>
        </span>
      </li>`)}
    </ul>
  </div>`;
}
