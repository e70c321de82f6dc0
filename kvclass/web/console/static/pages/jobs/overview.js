import { api, Card, Empty, html, Loaded, PageHeader, session, useLoad } from "../../shell.js";
import { filtersOf, JobList, useJobs } from "./list.js";
import { Queues } from "./queues.js";
import { REFRESH_MS } from "./status.js";

const FIRST_STEPS = `kvclass queue push examples/queues/dns
kvclass worker --count 4`;

export function Overview({ query }) {
  const queues = useLoad((signal) => api.get("/queue", {}, signal), [], { every: REFRESH_MS });
  const [filters, { before }] = [filtersOf(query), query];
  const jobs = useJobs(filters, before);
  const reload = () => [queues, jobs].forEach((state) => state.reload());
  return html`
    <${PageHeader} title="Jobs" subtitle="What is done elsewhere when a host changes." />
    <${Loaded} state=${queues} lines=${6}>${(all) => html`
      ${all.length ? html`<${Queues} queues=${all} onChange=${reload} />` : html`<${NoQueues} />`}
      ${(all.length > 0 || jobs.data?.data.length > 0) &&
        html`<${JobList} state=${jobs} queues=${all} filters=${filters} before=${before} />`}
    `}<//>
  `;
}

function NoQueues() {
  const steps = session.isAdmin &&
    html`<pre class="code-block jobs-first-steps" tabindex="0">${FIRST_STEPS}</pre>`;
  return html`<${Card}>
    <${Empty} icon="play" title="No queues yet" action=${steps}>
      A queue runs its handlers for each host that enters or leaves a search: to add a DNS record,
      say. ${session.isAdmin
        ? "Adapt an example, push its folder, and start workers. docs/handlers.md tells more."
        : "An admin can add one."}
    <//>
  <//>`;
}
