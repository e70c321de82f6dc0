// Hosts that depart from their groups: a few on the dashboard, and all of them page by page.
import {
  api, Button, Card, ClassLink, Empty, html, Loaded, NodeLink, PageHeader, plural, Table, Temporary,
  to, url, useLoad, Value, ValueChange,
} from "../../shell.js";
import { totalOf } from "./fresh.js";

export const EXCEPTIONS = to.dashboard({ view: "exceptions" });

const FEW = 5;
const PAGE = 50;
// The gateway looks at every host for this, so it is asked less often than the rest.
const LIVE_MS = 3000;

export function useExceptions(limit = FEW, after = null) {
  async function load(signal) {
    const reply = await api.read("/report/exceptions", { limit, after }, signal);
    return { rows: reply.data, hosts: totalOf(reply), next: reply.next?.after };
  }
  return useLoad(load, [limit, after], { live: LIVE_MS });
}

function departure({ kind, name, value, inherited }) {
  if (kind === "cancel") return html`cancels <${ClassLink} name=${name} chip tone="struck" />`;
  if (kind === "unset") return html`unsets ${name}, which is <${Value} value=${inherited} />`;
  return html`${name}${" "}
    <${ValueChange} before=${inherited} after=${value} />`;
}

const COLUMNS = [
  { label: "Host", class: "dash-half", cell: (row) => html`<${NodeLink} name=${row.host} />` },
  {
    label: "Departure", class: "dash-half",
    cell: (row) => [departure(row), row.temporary && html`<${Temporary} note=${row.temporary} />`],
  },
  { label: "From", class: "wide-only", cell: (row) => html`<${NodeLink} name=${row.source} />` },
];

function Rows({ state, most }) {
  const none = html`<${Empty} icon="check" title="No exceptions">
    No host cancels a class or overrides a value that it inherits.
  <//>`;
  return html`<${Loaded} state=${state} lines=${FEW}>${({ rows }) => html`<${Table}
    label="Exceptions" columns=${COLUMNS} rows=${rows.slice(0, most)} empty=${none} />`}
  <//>`;
}

const summary = (data) =>
  data?.hosts ? `${plural(data.hosts, "host")} with an inherited class or value overruled` : null;

const Download = ({ small }) => html`<${Button} small=${small} icon="download"
  href=${url("/report/exceptions", { format: "csv" })} download="exceptions.csv">CSV<//>`;

export function ExceptionsCard({ state }) {
  const actions = state.data?.hosts > 0 &&
    html`<${Download} small /><${Button} small href=${EXCEPTIONS}>All exceptions<//>`;
  return html`<${Card} title="Exceptions" subtitle=${summary(state.data)} actions=${actions} flush>
    <${Rows} state=${state} most=${FEW} />
  <//>`;
}

export function ExceptionList({ query: { after } }) {
  const state = useExceptions(PAGE, after);
  const next = state.data?.next;
  return html`
    <${PageHeader} title="Exceptions" subtitle=${summary(state.data)}
      eyebrow=${html`<a href=${to.dashboard()}>Dashboard</a>`}><${Download} /><//>
    <${Card} flush><${Rows} state=${state} /><//>
    <div class="row" onClick=${(event) => event.target.closest("a") && scrollTo(0, 0)}>
      ${after && html`<${Button} icon="left" href=${EXCEPTIONS}>First page<//>`}
      ${next && html`<${Button} icon="right"
        href=${to.dashboard({ view: "exceptions", after: next })}>Next page<//>`}
    </div>
  `;
}
