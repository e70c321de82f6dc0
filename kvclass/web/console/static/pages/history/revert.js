import {
  api, Button, Card, ErrorState, html, Loaded, Notice, plural, save, useLoad,
} from "../../shell.js";
import { Entry, ITEMS_IN_LIST } from "./entry.js";

const MOST_LATER = 5;

/** As `save`. Throws `changed-since` when later revisions are in the way. */
export function revert({ revision: number, change_id: undoes }, force) {
  const detail = ({ reverted }) => html`
    ${force && html`<${Notice} tone="warn" title="Later changes will be overwritten">
      They stay in history, and this revert can itself be reverted.
    <//>`}
    ${reverted.length > 1 && html`<${Notice} title="This undoes ${reverted.length} revisions">
      They were made as one change, from revision ${reverted.at(-1)} to ${reverted[0]}.
    <//>`}
  `;
  return save({
    title: `Revert revision ${number}`,
    method: "POST",
    path: `/history/${number}/revert`,
    query: { force: force || null },
    confirmLabel: force ? "Overwrite and revert" : "Revert",
    danger: force,
    detail,
    undoes,
    handBack: ["changed-since"],
  });
}

export function Conflict({ error, onForce }) {
  const later = error.problem?.later ?? [];
  const shown = later.slice(-MOST_LATER).reverse();
  const read = (number, signal) => api.get(`/history/${number}`, { items: ITEMS_IN_LIST }, signal);
  const entries = useLoad((signal) => Promise.all(shown.map((n) => read(n, signal))), [error]);
  if (error.code !== "changed-since") return html`<${ErrorState} error=${error} />`;

  const count = later.length ? plural(later.length, "later revision") : "Later revisions";
  return html`
    <${Notice} tone="bad" title="Nothing was reverted">
      <p>
        ${count} changed the same declarations. To go back step by step, revert the newest
        first. Reverting anyway overwrites what was changed since; you will see the effect first.
      </p>
      <${Button} small onClick=${onForce}>Revert anyway…<//>
    <//>
    ${shown.length > 0 && html`<${Card} flush title="Changed since"
      subtitle=${later.length > shown.length && `The newest ${shown.length} of ${count}`}
    >
      <${Loaded} state=${entries}>${(list) => html`<ol class="plain-list">
        ${list.map((entry) => html`<${Entry} key=${entry.revision} entry=${entry} />`)}
      </ol>`}<//>
    <//>`}
  `;
}
