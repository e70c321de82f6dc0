// The changes that name a class.
import {
  api, Button, Card, ChangeList, Empty, html, Loaded, session, Time, to, useLoad,
} from "../../shell.js";

const [MOST_REVISIONS, MOST_ITEMS] = [20, 50];

export const readHistory = (name, since, signal) =>
  api.read("/history", { class: name, since, limit: MOST_REVISIONS, items: MOST_ITEMS }, signal);

export function Revisions({ name, reply: { data: revisions, next } }) {
  return html`<div class="stack">
    <ol class="class-revisions plain-list">
      ${revisions.map(({ revision, time, actor, comment, change, more }) => html`
        <li key=${revision} class="stack tight">
          <div class="row spread">
            <strong>${comment || html`<span class="muted">No comment</span>`}</strong>
            <span class="muted small">
              ${actor && `${actor} · `}<${Time} value=${time} />${" · "}
              ${session.reads
                ? html`<a href=${to.revision(revision)}>revision ${revision}</a>`
                : `revision ${revision}`}
            </span>
          </div>
          <${ChangeList} change=${change} more=${more} />
        </li>
      `)}
    </ol>
    ${next && html`<div>
      <${Button} icon="history" href=${to.history({ class: name })}>See the whole history<//>
    </div>`}
  </div>`;
}

export function ClassHistory({ name }) {
  const history = useLoad((signal) => readHistory(name, null, signal), [], { live: true });
  return html`<${Card}>
    <${Loaded} state=${history}>${(reply) => reply.data.length
      ? html`<${Revisions} name=${name} reply=${reply} />`
      : html`<${Empty} icon="history" title="No changes to show">
          When a host is added or removed, you will see here who did it, and why.
        <//>`}<//>
  <//>`;
}
