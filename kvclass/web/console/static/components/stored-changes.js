// Stored changes, as every page lists them.
import { CHANGE_STATES, inPlainWords, titleOf } from "../lib/changes.js";
import { formatNumber, plural } from "../lib/format.js";
import { to } from "../lib/links.js";
import { html } from "../lib/preact.js";
import { Badge } from "./chips.js";
import { Time } from "./layout.js";

export function ChangeState({ state }) {
  const [label, tone] = CHANGE_STATES[state];
  return html`<${Badge} tone=${tone}>${label}<//>`;
}

function outlook({ state, start, until, rollout, reached, affected }) {
  if (rollout?.stage && ["rolling", "paused"].includes(state)) {
    return `stage ${rollout.stage} of ${rollout.stages.length}, ${formatNumber(reached)} of ${
      plural(affected, "host")} reached`;
  }
  const hosts = plural(affected, "host");
  if (state === "scheduled" && start) return html`${hosts}, starts <${Time} value=${start} />`;
  if (state === "temporary") return html`${hosts}, ends <${Time} value=${until} />`;
  return hosts;
}

export function StoredChanges({ label, changes }) {
  return html`<ul class="plain-list stored-changes" aria-label=${label}>
    ${changes.map((change) => html`<li key=${change.change_id}>
      <div class="row spread">
        <a class="name" href=${to.change(change.change_id)}>${titleOf(change)}</a>
        <${ChangeState} state=${change.state} />
      </div>
      <div class="hint">
        ${change.actor && `${change.actor} · `}<${Time} value=${change.created} />${" · "}
        ${outlook(change)}
      </div>
      ${change.cause && html`<p class="small">${inPlainWords(change.cause)}</p>`}
    </li>`)}
  </ul>`;
}

/** Who made a temporary declaration, why, and when it ends. */
export function Temporary({ note: { change_id: id, actor, comment, until } }) {
  return html`<div class="small">
    <${Badge} tone="warn">Temporary<//>${" "}
    <a href=${to.change(id)}>Ends <${Time} value=${until} absolute /></a>
    <span class="muted">
      ${actor && ` · ${actor}`}${comment && html`${" · "}<q>${comment}</q>`}
    </span>
  </div>`;
}
