// Retiring a host, and the page of one that is retired.
import { Button, Card, Empty, html, path, save } from "../../shell.js";
import { mayReadHistory, Revisions, useHistory } from "./history.js";

export function RetireButton({ id }) {
  const retire = () => save({
    title: `Retire ${id}`, method: "POST", path: path`/node/${id}/retire`,
    confirmLabel: "Retire", danger: true,
    detail: html`<p>
      Its lookups will fail, its tokens end, and checking in will not bring it back.
    </p>`,
  });
  return html`<${Button} onClick=${retire}>Retire<//>`;
}

export function Retired({ id, mayEdit, query }) {
  const { data: page } = useHistory(id, query.before, { enabled: mayReadHistory(id) });
  const reinstate = () => save({
    title: `Reinstate ${id}`, method: "POST", path: path`/node/${id}/reinstate`,
    confirmLabel: "Reinstate",
  });
  const action = mayEdit && html`<${Button} kind="primary" onClick=${reinstate}>Reinstate<//>`;
  return html`
    <${Card}><${Empty} icon="host" title="This host is retired" action=${action}>
      Its lookups fail, and checking in does not bring it back.
    <//><//>
    ${page?.data.length > 0 && html`<${Revisions} id=${id} page=${page} before=${query.before} />`}
  `;
}
