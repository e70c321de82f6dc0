// What a job was given, and what came of it.
import {
  Card, ChangeList, Empty, html, json, Table, to, Value, visibleJson,
} from "../../shell.js";
import { formatSeconds, Status, withoutColours } from "./status.js";

export function Handlers({ job }) {
  const isEarlier = job.status === "WAITING" || job.status === "RUNNING";
  return html`<${Card} title="Handlers" flush
    subtitle=${isEarlier && job.handler.length > 0 && "From the last attempt"}
  >
    ${job.handler.length
      ? html`<ol class="plain-list" aria-label="Handlers">
          ${job.handler.map((handler) => html`<${Handler} ...${handler} />`)}
        </ol>`
      : html`<${Empty} icon="code" title=${isEarlier ? "No output yet" : "No output"}>
          ${isEarlier && "Each handler's output and time appear when the job ends."}
        <//>`}
  <//>`;
}

const Handler = ({ name, status, message, output, seconds }) => html`
  <li class="stack tight jobs-handler">
    <div class="row spread">
      <div class="row"><h3 class="mono">${name}</h3><${Status} of=${{ status }} /></div>
      <span class="muted number">${formatSeconds(seconds)}</span>
    </div>
    ${message && html`<p class="jobs-text">${withoutColours(message)}</p>`}
    ${output && html`<pre class="code-block" tabindex="0" role="group"
      aria-label="Output of ${name}">${withoutColours(output)}</pre>`}
  </li>`;

export function Outputs({ job }) {
  const rows = json.entries(job.outputs);
  if (!rows.length) return null;
  const columns = [
    { label: "Attribute", cell: ([name]) => html`<span class="name">${name}</span>` },
    {
      label: "Value",
      cell: ([, value]) => value === null ? html`<span class="muted">removed</span>`
        : html`<${Value} value=${value} />`,
    },
  ];
  const subtitle = job.dry_run || job.status !== "PASSED" ? "Not saved"
    : html`<a href=${to.history({ actor: `job:${job.job_id}` })}>See what was saved</a>`;
  return html`<${Card} title="Outputs" subtitle=${subtitle} flush>
    <${Table} label="Outputs" columns=${columns} rows=${rows} />
  <//>`;
}

export function Difference({ job: { host, before, after } }) {
  if (!before && !after) return null;
  const isSame = json.same(before, after);
  return html`<${Card} title="What changed" subtitle="In the host's entry, with all it inherits">
    <div class="stack">
      ${isSame ? html`<p class="muted">Nothing: the entry is the same before and after.</p>`
        : html`<${ChangeList} change=${[{ node_id: host, before, after }]} />`}
      <details>
        <summary>The entry that handlers were given</summary>
        <div class="grid jobs-entries">
          ${!isSame && html`<${Entry} label="Before" entry=${before} />`}
          <${Entry} label=${isSame ? "Before and after" : "After"} entry=${after} />
        </div>
      </details>
    </div>
  <//>`;
}

const Entry = ({ label, entry }) => entry && html`<div class="stack tight">
  <h3>${label}</h3>
  <pre class="code-block" tabindex="0" role="group" aria-label=${label}>
    ${visibleJson(entry, 2)}
  </pre>
</div>`;
