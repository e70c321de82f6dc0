// How far a revision has reached the hosts that it changed.
import {
  api, Badge, Button, Card, formatNumber, html, path, plural, to, useLoad,
} from "../../shell.js";

export function Uptake({ revision }) {
  const load = (signal) => api.get(path`/history/${revision}/runs`, {}, signal);
  const { data, error, reload } = useLoad(load, [revision]);
  if (error) return html`<p class="muted">Its hosts' runs could not be counted: ${error.message}</p>`;
  if (!data?.reporting) return null;
  const { hosts, reporting, applied, failing } = data;
  return html`<${Card} title="Runs" actions=${html`<${Button} small onClick=${() => reload()}>Count again<//>`}>
    <div class="stack tight">
      <div class="row">
        <span>${formatNumber(applied)} of ${plural(hosts, "host")} applied this revision</span>
        <${Badge} tone=${failing ? "bad" : "good"}>${formatNumber(failing)} failing since<//>
        ${failing > 0 && html`<a href=${to.search("is:failing")}>All failing hosts</a>`}
      </div>
      <span class="meter"><span style=${{ width: `${(100 * applied) / hosts}%` }} /></span>
      ${reporting < hosts && html`<p class="hint">
        ${formatNumber(hosts - reporting)} of them never reported a run.
      </p>`}
    </div>
  <//>`;
}
