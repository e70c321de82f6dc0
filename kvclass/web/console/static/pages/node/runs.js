// A host's last runs.
import {
  api, Badge, Card, Empty, html, Loaded, path, session, Table, term, Time, to, useLoad,
} from "../../shell.js";

const TONES = { failed: "bad", changed: "accent", unchanged: "good" };
const STATES = {
  applied: ["good", "Applied"], behind: ["warn", "Behind"], failing: ["bad", "Failing"],
};

const status = (run) => html`<div class="row">
  <${Badge} tone=${TONES[run.status]}>${run.status}<//>
  ${run.noop && html`<${Badge}>noop<//>`}${run.stale && html`<${Badge} tone="warn">stale<//>`}
</div>`;

const revision = ({ revision: number }) =>
  number && session.reads ? html`<a href=${to.revision(number)}>${number}</a>` : number ?? "–";

const details = (run) => html`
  ${run.failed_class.length > 0 && html`<div class="name">${run.failed_class.join(", ")}</div>`}
  ${run.message && html`<div class="node-comment small">${run.message}</div>`}
`;

const COLUMNS = [
  { label: "Received", class: "nowrap", cell: (run) => html`<${Time} value=${run.time} />` },
  { label: "Status", cell: status },
  { label: "Revision", cell: revision },
  { label: "Took", class: "nowrap", cell: (run) => run.duration ? `${run.duration.toFixed(1)} s` : "–" },
  { label: "Failed classes and message", cell: details },
];

async function load(id, signal) {
  const [runs, found] = await Promise.all([
    api.get(path`/node/${id}/run`, {}, signal),
    session.reads ? api.get("/search", { q: term("name", id), fields: "is" }, signal) : [],
  ]);
  return { runs, states: [found[0]?.is].flat().filter((state) => state in STATES) };
}

export function Runs({ id }) {
  const state = useLoad((signal) => load(id, signal), [], { live: true });
  const badges = state.data?.states.map((each) =>
    html`<${Badge} tone=${STATES[each][0]}>${STATES[each][1]}<//>`);
  return html`<${Card} title="Runs" flush actions=${badges}
    subtitle="The last 20, as of now.${session.isAdmin ? "" : " Only admins see their messages."}"
  ><${Loaded} state=${state} lines=${6}>${({ runs }) => html`
    <${Table} label="Runs of ${id}" columns=${COLUMNS} rows=${runs}
      empty=${html`<${Empty} title="No runs">This host has reported none.<//>`} />
  `}<//><//>`;
}
