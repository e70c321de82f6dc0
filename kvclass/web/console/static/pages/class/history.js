// The changes of a class and its hosts.
import {
  api, Button, Card, ChangeList, Empty, html, Loaded, NodeLink, plural, session, Time, to, useLoad,
} from "../../shell.js";
import { MembersChart } from "./chart.js";

const [MOST_REVISIONS, MOST_ITEMS, MOST_NAMES] = [20, 50, 6];

export const readHistory = (name, since, signal) =>
  api.read("/history", { class: name, since, limit: MOST_REVISIONS, items: MOST_ITEMS }, signal);

const Moved = ({ way, names, count }) => html`<div class="chips">
  <span class="muted small">${plural(count, "host")} ${way}:</span>
  ${names.slice(0, MOST_NAMES).map((name) => html`<${NodeLink} chip name=${name} />`)}
  ${count > MOST_NAMES && html`<span class="muted">…</span>`}
</div>`;

export function Revisions({ name, reply: { data: revisions, next } }) {
  return html`<div class="stack">
    <ol class="class-revisions plain-list">
      ${revisions.map(({ revision, time, actor, comment, change, more, ...moves }) => html`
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
          ${["joined", "left"].map((way) => moves[way]?.length > 0 &&
            html`<${Moved} way=${way} names=${moves[way]} count=${moves[`${way}_count`]} />`)}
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
  return html`<div class="stack"><${MembersChart} name=${name} /><${Card}>
    <${Loaded} state=${history}>${(reply) => reply.data.length
      ? html`<${Revisions} name=${name} reply=${reply} />`
      : html`<${Empty} icon="history" title="No changes to show">
          When a host is added or removed, you will see here who did it, and why.
        <//>`}<//>
  <//></div>`;
}
