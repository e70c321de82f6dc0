import {
  api, Button, Card, Empty, Field, html, json, Loaded, navigate, PageHeader, Table, Time, to, url,
  useLoad,
} from "../../shell.js";

const FILTERS = [
  ["action", "Action", "Such as token"],
  ["actor", "Who"],
  ["subject", "Subject"],
  ["since", "Since", "7d, or a date"],
];
const ALL = 100000;
const REFRESH_MS = 5000; // Its events make no revisions.

const COLUMNS = [
  { label: "When", cell: ({ time }) => html`<${Time} value=${time} />` },
  { label: "Who", cell: ({ actor }) => actor || html`<span class="muted">Open gateway</span>` },
  { label: "Action", cell: ({ action }) => html`<span class="mono">${action}</span>` },
  { label: "Subject", cell: ({ subject }) => html`<span class="name">${subject}</span>` },
  { label: "Details", class: "own-line", cell: Details },
];

function Details({ comment, detail }) {
  const facts = Object.entries(detail ?? {}).filter(([, value]) => value !== null);
  return html`${comment}<div class="hint audit-detail">
    ${facts.map(([key, value]) => `${key}: ${[value].flat().map(json.plain).join(", ")}`).join(" · ")}
  </div>`;
}

export default function Audit({ query }) {
  const filters = Object.fromEntries(FILTERS.map(([key]) => [key, query[key]]));
  const asked = { ...filters, before: query.before };
  const load = (signal) => api.read("/audit", asked, signal);
  const events = useLoad(load, Object.values(asked), { every: !query.before && REFRESH_MS });
  const next = events.data?.next;

  function filter(event) {
    event.preventDefault();
    navigate(to.audit(Object.fromEntries(new FormData(event.currentTarget))));
    events.reload();
  }

  return html`
    <${PageHeader} title="Audit trail" subtitle="Who changed access, the freeze, queues and the like.">
      <${Button} icon="download" download="audit.csv"
        href=${url("/audit", { ...filters, limit: ALL, format: "csv" })}>Export CSV<//>
    <//>
    <form class="audit-filters" key=${to.audit(filters)} onSubmit=${filter}>
      ${FILTERS.map(([key, label, placeholder]) => html`<${Field} label=${label}>
        ${(control) => html`<input ...${control} name=${key} defaultValue=${query[key]}
          placeholder=${placeholder} autocapitalize="off" spellcheck=${false} />`}
      <//>`)}
      <${Button} type="submit">Show<//>
    </form>
    <${Card} flush>
      <${Loaded} state=${events}>${({ data }) => html`<${Table} label="Events" rows=${data}
        columns=${COLUMNS} wraps rowKey=${(event) => event.id}
        empty=${html`<${Empty} icon="history" title="No events" />`} />`}<//>
    <//>
    ${(query.before || next) && html`<nav class="row spread" aria-label="Pages">
      ${query.before ? html`<${Button} href=${to.audit(filters)}>Newest<//>` : html`<span />`}
      ${next && html`<${Button} href=${to.audit(next)}>Older<//>`}
    </nav>`}
  `;
}
