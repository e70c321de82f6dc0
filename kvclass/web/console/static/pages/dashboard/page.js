import { api, html, Loaded, PageHeader } from "../../shell.js";
import { Changes } from "./changes.js";
import { Charts } from "./charts.js";
import { ExceptionList, ExceptionsCard, useExceptions } from "./exceptions.js";
import { Figures } from "./figures.js";
import { FirstRun } from "./first-run.js";
import { useFresh } from "./fresh.js";
import { Runs } from "./runs.js";
import { SavedReports } from "./saved-reports.js";
import { ChangesToWatch } from "./stored-changes.js";

export default function Dashboard({ query }) {
  if (query.view === "exceptions") return html`<${ExceptionList} query=${query} />`;
  return html`<${Overview} query=${query} />`;
}

async function loadSize(signal) {
  const count = async (kind) => (await api.get("/search", { kind, view: "count" }, signal)).count;
  const [hosts, groups] = await Promise.all([count("host"), count("group")]);
  return { hosts, groups };
}

function Overview({ query }) {
  const size = useFresh(loadSize, []);
  return html`
    <${PageHeader} title="Dashboard"
      subtitle=${size.data?.hosts !== 0 && "Choose any bar or figure to see what it counts."} />
    <${Loaded} state=${size} lines=${6}>${({ hosts, groups }) => hosts
      ? html`<${Fleet} hosts=${hosts} groups=${groups} by=${query.by} />`
      : html`<${FirstRun} groups=${groups} />${groups > 0 && html`<${Changes} />`}`}
    <//>
  `;
}

function Fleet({ hosts, groups, by }) {
  const exceptions = useExceptions();
  const reports = useFresh((signal) => api.get("/report/saved", {}, signal), []);
  return html`
    <${Figures} hosts=${hosts} groups=${groups} exceptions=${exceptions} />
    <${ChangesToWatch} />
    <${Runs} />
    <div class="dash-columns">
      <${Charts} by=${by} hosts=${hosts} reports=${reports} />
      <section class="stack"><${Changes} /></section>
    </div>
    <${ExceptionsCard} state=${exceptions} />
    <${SavedReports} reports=${reports} />
  `;
}
