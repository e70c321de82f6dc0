import {
  Button, Card, Empty, html, Loaded, openDialog, Segmented, session, setQuery, to, url, Warnings,
} from "../../shell.js";
import { Actions } from "./actions.js";
import { ColumnsDialog, columnsOf } from "./columns.js";
import { Grid } from "./grid.js";
import { useRows } from "./use-results.js";

export const KINDS = [
  { value: "host", label: "Hosts", noun: "host" },
  { value: "group", label: "Groups", noun: "group" },
  { value: "all", label: "Both", noun: "node" },
];

export const nounOf = (kind) => KINDS.find(({ value }) => value === kind).noun;

const switchKind = (kind) => setQuery({ kind: kind === "host" ? null : kind }, { push: true });

function Nothing({ result: { q, kind } }) {
  const noun = nounOf(kind);
  if (!q) {
    const action = session.createsNodes && html`<${Button} href=${to.newNode()}>New node<//>`;
    return html`<${Empty} title="No ${noun}s yet" action=${action}>
      Create one, or bring in a fleet with <code>kvclass import</code>.
    <//>`;
  }
  const action = kind !== "all" && html`<${Button} onClick=${() => switchKind("all")}>
    Search hosts and groups
  <//>`;
  return html`<${Empty} icon="search" title="No ${noun} matches" action=${action}>
    A term must match a whole word or value. End it with * to match the beginning.
  <//>`;
}

/** `result` is the data of `useCount`; `kind` and `chosenFields` are the URL's. */
export function Results({ result, isCurrent, kind, chosenFields }) {
  const fields = columnsOf(chosenFields, result.q);
  const rows = useRows(result, fields);
  const noun = nounOf(result.kind);
  const csv = url("/search", {
    q: result.q, kind: result.kind, at: result.at, fields, format: "csv",
  });
  // Those of the rows also cover the columns.
  const warnings = rows.data?.warnings.length && !result.warnings.length
    ? rows.data.warnings : result.warnings;

  async function chooseColumns() {
    const next = await openDialog((close) => html`<${ColumnsDialog} ...${{ fields, close }} />`);
    if (next !== null) setQuery({ fields: next }, { push: true });
  }

  return html`
    <${Card} flush class="search-results">
      <div class="search-tools row spread">
        <${Segmented} label="Kind" options=${KINDS} value=${kind} onChange=${switchKind} />
        <div class="row">
          ${!result.at && html`<${Actions} result=${result} isCurrent=${isCurrent} />`}
          <${Button} small icon="menu" onClick=${chooseColumns}>Columns<//>
          <${Button} small icon="download" href=${csv} download="${noun}s.csv">Download CSV<//>
        </div>
      </div>
      <${Warnings} warnings=${warnings} />
      <${Loaded} state=${rows} lines=${8}>${(part) => (part.total
        ? html`<${Grid} key=${part.search} label="Matching ${noun}s" part=${part}
            onView=${rows.onView} />`
        : html`<${Nothing} result=${result} />`)}<//>
    <//>
  `;
}
