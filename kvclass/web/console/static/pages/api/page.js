import {
  api, Button, Card, Empty, html, Loaded, PageHeader, plural, setQuery, url, useEffect, useLoad,
  useMemo,
} from "../../shell.js";
import { Operation } from "./operation.js";
import { operationsOf, sectionsMatching } from "./reference.js";

export default function Api({ query: { q = "", open } }) {
  const state = useLoad((signal) => api.get("/openapi.json", {}, signal), []);
  const subtitle = "All that the console does, a script can do with the same token.";
  return html`
    <${PageHeader} title="API reference" subtitle=${subtitle}>
      <${Button} icon="download" href=${url("/openapi.json")} download="openapi.json">OpenAPI<//>
    <//>
    <${Loaded} state=${state} lines=${8}>
      ${(spec) => html`<${Reference} spec=${spec} q=${q} open=${open} />`}
    <//>
  `;
}

function Reference({ spec, q, open }) {
  const operations = useMemo(() => operationsOf(spec), [spec]);
  const sections = sectionsMatching(operations, q);
  const count = sections.reduce((sum, [, members]) => sum + members.length, 0);
  useEffect(() => {
    if (open) document.getElementById(open)?.scrollIntoView();
  }, []);

  // The address names the operation that was opened last, so that it can be shared.
  const remember = (id, isOpen) =>
    (isOpen || id === open) && setQuery({ open: isOpen ? id : null });

  return html`
    <div class="row">
      <input class="api-filter" type="search" data-search aria-label="Filter routes" value=${q}
        placeholder="Filter by path, purpose or parameter" autocapitalize="off"
        onInput=${(event) => setQuery({ q: event.currentTarget.value })} />
      <span class="muted" role="status">${plural(count, "route")}</span>
    </div>
    ${sections.map(([title, members]) => html`<${Card} key=${title} title=${title} flush>
      ${members.map((operation) => html`<${Operation} key=${operation.operationId} spec=${spec}
        operation=${operation} startsOpen=${operation.operationId === open}
        onToggle=${(isOpen) => remember(operation.operationId, isOpen)} />`)}
    <//>`)}
    ${!count && html`<${Card}><${Empty} icon="search" title="No route matches">
      Try fewer words, such as "put node" or "dry_run".
    <//><//>`}
  `;
}
