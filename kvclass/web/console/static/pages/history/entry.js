import { Actor, Badge, ChangeList, html, session, Time, to } from "../../shell.js";

/** How many items of each revision a list asks for: one revision may hold 10,000. */
export const ITEMS_IN_LIST = 4;

export const Comment = ({ text }) =>
  text ? html`<span class="history-comment">${text}</span>`
    : html`<span class="muted">No comment</span>`;

/** One revision of a list. `filters` are kept when its actor is chosen. */
export function Entry({ entry, filters }) {
  const { revision, time, actor, comment, change, more, change_id: changeId } = entry;
  const name = `Revision ${revision}`;
  return html`<li class="history-entry">
    <div class="history-about">
      ${session.reads ? html`<a class="name" href=${to.revision(revision)}>${name}</a>`
        : html`<span class="name">${name}</span>`}
      <span class="muted small"><${Time} value=${time} /></span>
      ${actor && html`<span class="muted small">
        by <${Actor} name=${actor} href=${to.history({ ...filters, actor })} />
      </span>`}
      ${entry.unchecked && html`<span><${Badge} tone="warn">unchecked<//></span>`}
      ${entry.reverts && html`<a class="small" href=${to.revision(entry.reverts[0])}>
        reverts revision ${entry.reverts[0]}
      </a>`}
      ${changeId && html`<a class="muted small" title=${changeId}
        href=${to.history({ change_id: changeId, actor })}>change ${changeId.slice(0, 12)}</a>`}
    </div>
    <div class="stack tight">
      <div><${Comment} text=${comment} /></div>
      <${ChangeList} change=${change} more=${more} firstLines=${3} />
    </div>
  </li>`;
}
