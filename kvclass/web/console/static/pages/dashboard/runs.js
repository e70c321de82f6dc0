// What hosts' runs show. A fleet that reports none gets nothing here.
import { api, Card, Empty, html } from "../../shell.js";
import { Bars } from "./bars.js";
import { Matching } from "./figures.js";
import { useFresh } from "./fresh.js";

const FAILED_CLASSES = { by: ["last_run.failed_class"], q: "is:failing" };

export function Runs() {
  const load = (signal) => api.get("/report", { by: "last_run.status" }, signal);
  const statuses = useFresh(load, []).data?.row.map((row) => row["last_run.status"]) ?? [];
  if (!statuses.some(Boolean)) return null;
  return html`<section class="dash-runs" aria-label="Runs">
    <ul class="dash-figures plain-list" aria-label="Runs in figures">
      <${Matching} label="Applied" note="ran their present classification" q="is:applied" />
      <${Matching} label="Behind" note="have yet to apply it" q="is:behind" warns />
      <${Matching} label="Failing" note="in their last run" q="is:failing" warns />
      <${Matching} label="Stopped running" note="no run for a day" q="last_run.age:>1d" warns />
    </ul>
    <${Card} title="Classes that fail most" class="dash-chart">
      ${statuses.includes("failed")
        ? html`<${Bars} label="Failing hosts by class" report=${FAILED_CLASSES} />`
        : html`<${Empty} title="No host is failing" />`}
    <//>
  </section>`;
}
