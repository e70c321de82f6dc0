import {
  api, Button, Card, Combobox, Empty, html, Loaded, session, setQuery, url, useDebounced, useLoad,
  useState,
} from "../../shell.js";
import { Bars } from "./bars.js";
import { defaultFields, fieldsIn, knowsSystems, reportField } from "./fields.js";
import { useFresh } from "./fresh.js";
import { editReport } from "./report-form.js";

// An empty `by` would leave the URL, and bring the defaults back.
const NO_CHARTS = ",";

export const CsvButton = ({ of, href }) =>
  html`<${Button} small kind="ghost" icon="download" label="Download ${of} as CSV" href=${href}
    download="${of}.csv" />`;

function FieldPicker({ shown, onAdd }) {
  const [text, setText] = useState("");
  const [isUsed, setUsed] = useState(false);
  const prefix = useDebounced(text.trim());
  const load = (signal) => api.get("/search/fields", { prefix, limit: 50 }, signal);
  const { data } = useLoad(load, [prefix], { enabled: isUsed });
  const options = data?.field
    .filter(({ name }) => !shown.includes(name) && !name.includes(","))
    .map(({ name, kind }) => ({ value: name, hint: kind }));
  function add(typed) {
    setText("");
    if (fieldsIn(typed).length) onAdd(fieldsIn(typed));
  }
  return html`<${Combobox} label="Add a chart" placeholder="Add a chart: attribute or fact"
    value=${text} options=${options} onFocus=${() => setUsed(true)}
    onInput=${setText} onPick=${add} onEnter=${add} />`;
}

function Chart({ field, reports, onRemove }) {
  const report = { by: [reportField(field)] };
  const actions = html`<div class="dash-actions">
    ${session.isAdmin && html`<${Button} small kind="ghost" icon="plus"
      label="Save ${field} as a report"
      onClick=${() => editReport(reports, { ...report, name: `hosts-by-${field}` })} />`}
    <${CsvButton} of=${field} href=${url("/report", { by: report.by[0], format: "csv" })} />
    <${Button} small kind="ghost" icon="close" label="Remove ${field}" onClick=${onRemove} />
  </div>`;
  return html`<${Card} title=${field} actions=${actions} class="dash-chart">
    <${Bars} label="Hosts by ${field}" report=${report} />
  <//>`;
}

export function Charts({ by, hosts, reports }) {
  // Chosen again only when the fleet doubles or halves, or first sends facts, so that charts
  // stay where they are.
  const scale = Math.floor(Math.log2(hosts));
  const system = useFresh(knowsSystems, [], { enabled: !by });
  const choose = (signal) => defaultFields(hosts, system.data, signal);
  const chosen = useLoad(choose, [scale, system.data], { enabled: !by && system.data !== undefined });
  const defaults = system.data === undefined ? system : chosen;
  const state = by ? { data: fieldsIn(by) } : defaults;
  const shown = state.data ?? [];
  const show = (fields) => setQuery({ by: fields.join(",") || NO_CHARTS }, { push: true });

  return html`<section class="stack">
    <div class="row dash-heading">
      <h2 class="grow nowrap">Hosts by</h2>
      ${by && html`<${Button} kind="ghost" icon="undo"
        onClick=${() => setQuery({ by: null }, { push: true })}>Default charts<//>`}
      <${FieldPicker} shown=${shown} onAdd=${(added) => show([...new Set([...added, ...shown])])} />
    </div>
    <${Loaded} state=${state} lines=${8}>${(fields) => fields.length
      ? html`<div class="grid dash-charts">
        ${fields.map((field) => html`<${Chart} key=${field} field=${field} reports=${reports}
          onRemove=${() => show(fields.filter((other) => other !== field))} />`)}
      </div>`
      : html`<${Card}><${Empty} icon="dashboard" title="No charts">
        Add one for any attribute or fact, such as environment or fact.os.family.
      <//><//>`}
    <//>
  </section>`;
}
