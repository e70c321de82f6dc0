// A name that no node has, or had at the moment asked for.
import {
  api, Button, Card, Empty, html, NodeLink, Notice, sentence, session, term, to, useFrozen, useLoad,
} from "../../shell.js";
import { mayReadHistory, Revisions, useHistory } from "./history.js";

/** What a machine gets if it asks by this name. */
function Answer({ id }) {
  const load = (signal) =>
    api.request("POST", "/inherited", { body: { node_id: id }, signal, reads: true });
  const groups = useLoad(load, [id], { live: true }).data?.data.parent;
  if (!groups) return null;
  return html`<${Notice}><p>
    A machine that asks by this name ${groups.length
      ? html`is answered from ${groups.map((name) => html`<${NodeLink} chip name=${name} />`)}`
      : "gets no answer, because there is no group named default"},${" "}
    unless a rule matches the facts that it sends.
  </p><//>`;
}

export function Missing({ id, at, error, query }) {
  const { data: page } = useHistory(id, query.before, { enabled: mayReadHistory(id) });
  const mayCreate = !useFrozen() && session.mayEditNode(id);
  const [shortName] = id.split(".");
  const alike = /^[\w-]+$/.test(shortName) ? `name:*${shortName}*` : term("name", id);
  const actions = html`<div class="row node-ask">
    ${mayCreate &&
      html`<${Button} kind="primary" icon="plus" href=${to.newNode({ name: id })}>Create it<//>`}
    ${session.reads &&
      html`<${Button} icon="search" href=${to.search(alike)}>Search for similar names<//>`}
  </div>`;
  return html`
    <${Card}>${at
      ? html`<${Empty} icon="history" title="Not there at that moment">
          ${sentence(error.message)}.
        <//>`
      : html`<${Empty} icon="host" title="No such node" action=${actions}>
          No host or group has this name${page?.data.length ? " now, but one has had it" : ""}.
        <//>`}<//>
    ${!at && session.reads && html`<${Answer} id=${id} />`}
    ${page?.data.length > 0 && html`<${Revisions} id=${id} page=${page} before=${query.before} />`}
  `;
}
