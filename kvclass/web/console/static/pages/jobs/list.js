import {
  api, Button, Card, Empty, Field, html, Loaded, NameInput, NodeLink, setQuery, Table, Time, to,
  useLayoutEffect, useLoad, useState,
} from "../../shell.js";
import { DryRun, duration, REFRESH_MS, Status, STATUSES } from "./status.js";

const PAGE = 25;
const KEYS = ["queue", "host", "status"];

const COLUMNS = [
  {
    label: "Job",
    class: "nowrap",
    cell: ({ job_id: id }) =>
      html`<a class="name" href=${to.job(id)} aria-label="Job ${id}">#${id}</a>`,
  },
  {
    label: "Status",
    cell: (job) => html`<div class="chips jobs-status">
      <${Status} of=${job} /><${DryRun} job=${job} />
    </div>`,
  },
  { label: "Queue", class: "wide-only nowrap", cell: (job) => job.queue },
  {
    label: "Host",
    class: "jobs-host",
    cell: (job) => html`<${NodeLink} name=${job.host} />
      <div class="hint jobs-caption">${job.queue} · ${job.event}</div>`,
  },
  { label: "Event", class: "wide-only", cell: (job) => job.event },
  {
    label: "Message",
    class: "wide-only jobs-message",
    cell: ({ message }) => html`<div class="truncate muted" title=${message}>${message}</div>`,
  },
  {
    label: "Made",
    class: "wide-only nowrap",
    cell: (job) => html`<${Time} value=${job.created} />`,
  },
  { label: "Took", class: "wide-only number nowrap", cell: duration },
];

export const filtersOf = (query) => ({
  queue: query.queue ?? "",
  host: query.host ?? "",
  status: query.status?.toUpperCase() ?? "",
});

export function useJobs(filters, before) {
  const asked = { ...filters, before, limit: PAGE };
  const load = (signal) => api.read("/job", asked, signal);
  return useLoad(load, Object.values(asked), { every: REFRESH_MS });
}

const isFiltered = (filters) => KEYS.some((key) => filters[key]);
const apply = (filters) => setQuery({ ...filters, before: null }, { push: true });
const clear = () => apply(Object.fromEntries(KEYS.map((key) => [key, null])));

export function JobList({ state, queues, filters, before }) {
  const nothing = html`<${Nothing} filters=${filters} before=${before} />`;
  return html`
    <${Card} title="Jobs, newest first" flush class="jobs-list">
      <${Filters} filters=${filters} queues=${queues} />
      <${Loaded} state=${state} lines=${6}>${({ data }) => html`<${Table} label="Jobs"
        columns=${COLUMNS} rows=${data} rowKey=${(job) => job.job_id} empty=${nothing} />`}<//>
    <//>
    <${Pages} filters=${filters} before=${before} next=${state.data?.next} />
  `;
}

function Filters({ filters, queues }) {
  const [host, setHost] = useState(filters.host);
  useLayoutEffect(() => setHost(filters.host), [filters.host]);
  const applyWith = (changes) => apply({ host: host.trim(), ...changes });

  function choice(key, label, options) {
    // The address may name what is not on offer, such as a queue that has been deleted.
    const all = new Map([["", "Any"], ...options]);
    if (!all.has(filters[key])) all.set(filters[key], filters[key]);
    return html`<${Field} label=${label}>
      ${(control) => html`<select ...${control} value=${filters[key]}
        onChange=${(event) => applyWith({ [key]: event.currentTarget.value })}
      >${[...all].map(([value, text]) => html`<option value=${value}>${text}</option>`)}</select>`}
    <//>`;
  }

  function submit(event) {
    event.preventDefault();
    applyWith({});
  }

  return html`<form class="jobs-filters" aria-label="Filters" onSubmit=${submit}>
    ${choice("queue", "Queue", queues.map(({ name }) => [name, name]))}
    ${choice("status", "Status", [...STATUSES].map(([status, { label }]) => [status, label]))}
    <${Field} label="Host">
      ${(control) => html`<${NameInput} ...${control} of="host" data-search placeholder="Any"
        value=${host} onInput=${setHost}
        onPick=${(name) => {
          setHost(name);
          applyWith({ host: name });
        }} />`}
    <//>
    <div class="row">
      <${Button} type="submit">Filter<//>
      ${isFiltered(filters) && html`<${Button} kind="ghost" onClick=${clear}>Clear<//>`}
    </div>
  </form>`;
}

function Nothing({ filters, before }) {
  if (before) return html`<${Empty} title="No older jobs" />`;
  if (isFiltered(filters)) {
    return html`<${Empty} icon="search" title="No jobs match">A host's name must be whole.<//>`;
  }
  return html`<${Empty} title="No jobs yet">
    A job appears when a host enters, leaves or changes within a queue's search. For the hosts that
    matched before it was pushed, an admin can run the queue by hand.
  <//>`;
}

function Pages({ filters, before, next }) {
  if (!before && !next) return null;
  return html`<nav class="row spread" aria-label="Pages">
    ${before ? html`<${Button} href=${to.jobs(filters)}>Newest<//>` : html`<span />`}
    ${next && html`<${Button} href=${to.jobs({ ...filters, before: next.before })}>Older<//>`}
  </nav>`;
}
