// Where one class or value came from, and what lost to it.
import { Badge, html, NodeLink, Time, to, Value } from "../../shell.js";

const DONE = { give: "Given", cancel: "Cancelled", set: "Set", unset: "Unset" };
const LOST = { give: "the class", cancel: "the cancel", unset: "the unset" };

export function Origin({ item: { state, winner, merge, merged, overrode, changed }, at }) {
  if (state === "absent") return html`<span class="muted">No ancestor gives it</span>`;
  if (!winner) return html`<span class="muted">Inherited</span>`;
  const link = (name) => html`<${NodeLink} name=${name} query=${{ at }} />`;
  const part = (each) => html`<li>
    <${Value} value=${each.value} limit=${120} />${" "}<${Source} of=${each} link=${link} />
  </li>`;
  return html`
    ${merged
      ? html`<${Badge} tone="accent">merged: ${merge}<//>
        <span class="muted small"> strongest first</span>`
      : html`<${Source} of=${winner} link=${link} />`}
    ${winner.temporary && html`${" "}<a class="small" href=${to.change(winner.temporary.change_id)}>
      ends <${Time} value=${winner.temporary.until} />
    </a>`}
    ${winner.staged && html`${" "}<a class="small" href=${to.change(winner.staged)}>in a rollout</a>`}
    ${(merged || overrode.length > 0) && html`<ul class="plain-list node-reasons">
      ${merged && [winner, ...merged].map(part)}
      ${overrode.map((loser) => html`<${Loser} loser=${loser} link=${link} />`)}
    </ul>`}
    ${changed && html`<div class="muted small" title=${changed.comment}>
      <a href=${to.revision(changed.revision)}>Changed <${Time} value=${changed.time} /></a>
      ${changed.actor && ` by ${changed.actor}`}
    </div>`}
  `;
}

function Source({ of: { node_id: name, action, path }, link }) {
  if (path.length === 1) return html`<${Badge} tone="accent">${DONE[action]} here<//>`;
  const steps = path.slice(1, -1).flatMap((step) => [" › ", link(step)]).slice(1);
  return html`<span class="muted">${DONE[action]} by </span>${link(name)}
    ${steps.length > 0 && html`<span class="node-path">, through ${steps}</span>`}`;
}

function Loser({ loser, link }) {
  const what = LOST[loser.action] ?? html`<${Value} value=${loser.value} limit=${120} />`;
  if (!loser.undone) return html`<li>Overrides ${what} from ${link(loser.node_id)}</li>`;
  const effect = loser.through === loser.by ? "applies again" : ["brings back ", link(loser.by)];
  return html`<li class="node-undone">
    <strong>Undoes</strong> ${what} from ${link(loser.node_id)}:${" "}
    ${link(loser.through)}, a later parent of ${link(loser.at)}, ${effect}
  </li>`;
}
