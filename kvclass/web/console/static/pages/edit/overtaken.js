// What someone else did to the node while it was being edited, and the conflicts to settle.
import { api, Card, html, json, Notice, Time, useId, useLoad } from "../../shell.js";
import { Changes, slotTitle, SlotValue } from "./changes.js";

const CHOICES = [["mine", "Keep mine"], ["theirs", "Take theirs"], ["both", "Keep both"]];

export function Overtaken({ id, editor: { overtaken, settle } }) {
  const { isGone, since, changes, conflicts } = overtaken;
  const subtitle = conflicts.length
    ? "Nothing was saved. The form now holds both edits, except where you have to choose."
    : "Nothing was saved. The form now holds both edits: check it, and save again.";
  return html`<div class="edit-overtaken" data-focus="overtaken" tabindex="-1" role="region"
    aria-label="Concurrent edit"
  >
    ${isGone
      ? html`<${Notice} tone="warn" title="Someone deleted or renamed ${id} meanwhile">
        Nothing was saved, and your typing is kept. Saving now creates the node again.
      <//>`
      : html`<${Card} title="Someone else changed ${id} meanwhile" subtitle=${subtitle}>
        <div class="stack">
          <${Authors} id=${id} since=${since} />
          ${changes.length
            ? html`<${Changes} label="Their changes" changes=${changes} />`
            : html`<p>Nothing that you may see is different.</p>`}
          ${conflicts.map((conflict) =>
            html`<${Conflict} key=${conflict.key} conflict=${conflict} settle=${settle} />`)}
        </div>
      <//>`}
  </div>`;
}

// An extra: the merge does not rest on history, which may have been trimmed.
function Authors({ id, since }) {
  const query = { node: id, since, limit: 20, items: 20 };
  const { data = [] } = useLoad((signal) => api.get("/history", query, signal), [since]);
  const own = data.filter(({ change }) => change.some((item) => item.node_id === id));
  return own.length > 0 && html`<ul class="plain-list">
    ${own.map(({ actor, comment, time, revision }) => html`<li>
      <strong>${actor || "Someone"}</strong>${comment && `: ${comment}`}${" "}
      <span class="hint">revision ${revision}, <${Time} value=${time} /></span>
    </li>`)}
  </ul>`;
}

function Conflict({ conflict, settle }) {
  const group = useId();
  const { key, both, choice, theirs } = conflict;
  const why = theirs === json.REDACTED ? "it is hidden, and may differ" : "you both changed it";
  return html`<fieldset class="edit-conflict">
    <legend>${slotTitle(key)}: ${why}</legend>
    <div class="grid">
      ${CHOICES.filter(([side]) => side !== "both" || both).map(([side, text]) => html`<label>
        <input type="radio" name=${group} required checked=${choice === side}
          onChange=${() => settle(key, side)} />
        <span class="grow">
          <strong>${text}</strong>${" "}<${SlotValue} of=${key} value=${conflict[side]} />
        </span>
      </label>`)}
    </div>
  </fieldset>`;
}
