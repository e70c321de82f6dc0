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
  { label: "Revision", class: "wide-only", cell: revision },
  {
    label: "Took",
    class: "nowrap wide-only",
    cell: ({ duration }) => (duration ? `${Number(duration).toFixed(1)} s` : "–"),
  },
  { label: "Failed classes and message", class: "own-line", cell: details },
];

async function load(id, signal) {
  const [runs, found] = await Promise.all([
    api.get(path`/node/${id}/run`, {}, signal),
    session.reads ? api.get("/search", { q: term("name", id), fields: "is" }, signal) : [],
  ]);
  return { runs, states: [found[0]?.is].flat().filter((state) => state in STATES) };
}

/** A line of the host's summary, so that a failure is seen at once. */
export function LastRun({ id }) {
  const read = (signal) => api.get(path`/node/${id}/run`, {}, signal);
  const [run] = useLoad(read, [], { live: true }).data ?? [];
  return run && html`<dt>Last run</dt><dd>
    <div class="row">
      ${status(run)}<a href=${to.node(id, { tab: "runs" })}><${Time} value=${run.time} /></a>
      ${run.failed_class.length > 0 && html`<span>in ${run.failed_class.join(", ")}</span>`}
    </div>
  </dd>`;
}

export function Runs({ id }) {
  const state = useLoad((signal) => load(id, signal), [], { live: true });
  const badges = state.data?.states.map((each) =>
    html`<${Badge} tone=${STATES[each][0]}>${STATES[each][1]}<//>`);
  return html`<${Card} title="Runs" flush actions=${badges}
    subtitle="The last 20, as of now.${session.isAdmin ? "" : " Only admins see their messages."}"
  ><${Loaded} state=${state} lines=${6}>${({ runs }) => html`
    <${Table} label="Runs of ${id}" columns=${COLUMNS} rows=${runs} wraps
      empty=${html`<${Empty} title="No runs">This host has reported none.<//>`} />
  `}<//><//>`;
}
