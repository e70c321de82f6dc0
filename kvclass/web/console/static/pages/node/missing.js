// A name that no node has, or had at the moment asked for.
import {
  Button, Card, Empty, html, sentence, session, term, to, useFrozen,
} from "../../shell.js";
import { mayReadHistory, Revisions, useHistory } from "./history.js";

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
    ${page?.data.length > 0 && html`<${Revisions} id=${id} page=${page} before=${query.before} />`}
  `;
}
