// The sources that wrote a node, and what others changed on it since.
import {
  api, Badge, Card, Chip, html, json, session, Table, Time, to, useLoad, ValueChange,
} from "../../shell.js";

export const RECORDS = "kvclass_source";

export const sourcesOf = (declared) => json.keys(declared.meta?.[RECORDS]);

export const useDrift = (id, at) => useLoad(
  async (signal) => (session.reads && !at ? api.get("/drift", { node: id }, signal) : []),
  [id, at], { live: true },
);

export function Sources({ names, drift }) {
  return html`<div class="chips">${names.map((name) => html`<span class="row" key=${name}>
    <${Chip}>${name}<//>
    ${drift.some((it) => it.source === name) && html`<${Badge} tone="warn">Drifted<//>`}
  </span>`)}</div>`;
}

const IS_NAME = /^(class|cancel|parent|unset) (?!order$)|^node$/;

const change = (it) => (IS_NAME.test(it.key) ? ("after" in it ? "Added" : "Removed")
  : html`<${ValueChange} before=${it.before} after=${it.after} />`);

const COLUMNS = [
  { label: "Source", cell: (it) => it.source },
  { label: "Key", cell: (it) => html`<span class="name">${it.key}</span>` },
  { label: "Change", cell: change },
  { label: "By", cell: (it) => it.actor || "–" },
  { label: "When", class: "nowrap", cell: (it) => html`<${Time} value=${it.time} />` },
  { label: "Revision", cell: (it) => html`<a href=${to.revision(it.revision)}>${it.revision}</a>` },
];

export function Drift({ id, drift }) {
  return drift.length > 0 && html`<${Card} title="Drift" flush
    subtitle="Changed since the source last wrote this node. An import overwrites it only by force."
  ><${Table} label="Drift of ${id}" columns=${COLUMNS} rows=${drift} /><//>`;
}
