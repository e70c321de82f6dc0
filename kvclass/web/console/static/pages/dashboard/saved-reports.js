import {
  api, ask, Button, Card, Empty, html, Loaded, path, plural, session, toast, url, useRef,
  useState,
} from "../../shell.js";
import { Bars } from "./bars.js";
import { CsvButton } from "./charts.js";
import { editReport } from "./report-form.js";

// Each one that is shown runs again with every revision.
const AT_ONCE = 6;
const AMONG = { host: "Hosts", group: "Groups", all: "Hosts and groups" };

async function remove(reports, name) {
  const question = {
    title: `Delete the report ${name}?`,
    message: "It goes for everyone, and history cannot bring it back. No host changes.",
    confirmLabel: "Delete",
    danger: true,
  };
  if (!(await ask(question))) return;
  try {
    await api.request("DELETE", path`/report/saved/${name}`);
    toast(`Deleted the report ${name}.`);
  } catch (error) {
    toast(error.message, { tone: "bad" });
  }
  reports.reload();
}

function SavedReport({ report, reports }) {
  const { name, by, q, kind, description } = report;
  const actions = html`<div class="dash-actions">
    <${CsvButton} of=${name} href=${url("/report", { by: by.join(","), q, kind, format: "csv" })} />
    ${session.isAdmin && html`
      <${Button} small kind="ghost" icon="edit" label="Edit ${name}"
        onClick=${() => editReport(reports, report, { exists: true })} />
      <${Button} small kind="ghost" icon="trash" label="Delete ${name}"
        onClick=${() => remove(reports, name)} />`}
  </div>`;
  const subtitle = html`
    ${description && html`<div>${description}</div>`}
    ${AMONG[kind]} by ${by.join(", ")}${q && html`, where <code>${q}</code>`}
  `;
  return html`<${Card} title=${name} subtitle=${subtitle} actions=${actions} class="dash-chart">
    <${Bars} key=${by.join(",")} label=${name} report=${report} />
  <//>`;
}

export function SavedReports({ reports }) {
  const [most, setMost] = useState(AT_ONCE);
  // One that is saved while the page is open is shown, wherever its name sorts.
  const first = useRef();
  first.current ??= reports.data?.map(({ name }) => name);
  const shown = reports.data?.filter(({ name }, index) => index < most || !first.current.includes(name));
  const hidden = shown ? reports.data.length - shown.length : 0;
  return html`<section class="stack">
    <div class="row dash-heading">
      <h2 class="grow">Saved reports</h2>
      ${session.isAdmin &&
        html`<${Button} icon="plus" onClick=${() => editReport(reports)}>New report<//>`}
    </div>
    <${Loaded} state=${reports}>${(all) => all.length
      ? html`<div class="grid dash-reports">${shown.map((report) =>
        html`<${SavedReport} key=${report.name} report=${report} reports=${reports} />`)}</div>`
      : html`<${Card}><${Empty} title="No saved reports">
        A report that an admin saves is shown here to everyone, with its current result.
      <//><//>`}
    <//>
    ${hidden > 0 && html`<div><${Button} onClick=${() => setMost(most + AT_ONCE)}>
      Show ${plural(Math.min(hidden, AT_ONCE), "more report")}
    <//></div>`}
  </section>`;
}
