// What a node has only for now: temporary edits, and those of rollouts.
import {
  api, Badge, Card, html, NodeLink, path, session, Temporary, titleOf, to, useLoad,
} from "../../shell.js";

const UNDER_WAY = { state: "rolling,paused" };

/** Rollouts that edit the node itself, or that have reached it. */
async function loadRollouts(id, reaching, signal) {
  const listed = (await api.get("/change", UNDER_WAY, signal)).filter((it) => it.rollout?.stage);
  const read = (it) => api.get(path`/change/${it.change_id}`, {}, signal);
  return (await Promise.all(listed.map(read))).filter(({ change_id: key, edit }) =>
    reaching.includes(key) || edit.some((item) => item.node_id === id));
}

export function Passing({ node: { id, kind, at, explanation } }) {
  const { temporary = [], staged = [] } = explanation;
  const reaching = staged.map((it) => it.change_id);
  const { data: rollouts = [] } = useLoad((signal) => loadRollouts(id, reaching, signal),
    [reaching.join()], { live: true, enabled: !at && session.reads });
  if (!temporary.length && !rollouts.length) return null;
  const standing = (key) => reaching.includes(key) ? "It has reached this host."
    : kind === "group" ? "It edits this group. Only the hosts that it has reached get the edit."
    : "It edits this host, and has not reached it yet.";
  return html`<${Card} title="Temporary and staged edits" flush>
    <ul class="plain-list stored-changes" aria-label="Temporary and staged edits">
      ${rollouts.map((change) => html`<li>
        <a class="name" href=${to.change(change.change_id)}>${titleOf(change)}</a>
        <div class="small">
          <${Badge} tone="accent">In stages<//>${" "}
          <span class="muted">${standing(change.change_id)}</span>
        </div>
      </li>`)}
      ${temporary.map((note) => html`<li>
        <span class="name">An edit of ${note.declaration}</span>
        ${note.node_id !== id && html`${" on "}<${NodeLink} name=${note.node_id} />`}
        <${Temporary} note=${note} />
      </li>`)}
    </ul>
  <//>`;
}
