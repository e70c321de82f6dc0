import {
  api, Button, Card, Empty, FormDialog, html, Loaded, navigate, NodeLink, Notice, openDialog,
  PageHeader, path, session, Time, to, toast, useLoad, useStatus,
} from "../../shell.js";
import { Difference, Handlers, Outputs } from "./results.js";
import { DryRun, duration, REFRESH_MS, Status, withoutColours } from "./status.js";

export function JobPage({ id }) {
  const state = useLoad((signal) => api.get(path`/job/${id}`, {}, signal), [], {
    every: (job) => job?.status !== "PASSED" && REFRESH_MS,
  });
  const job = state.data;
  const open = (Dialog) =>
    openDialog((close) => html`<${Dialog} job=${job} close=${close} reload=${state.reload} />`);
  const badges = job && html`<${Status} of=${job} /><${DryRun} job=${job} />`;
  return html`
    <${PageHeader} title="Job ${id}" eyebrow=${html`<a href=${to.jobs()}>Jobs</a>`}
      badges=${badges}
    >
      ${session.isAdmin && job?.status === "FAILED" && !job.dry_run &&
        html`<${Button} kind="primary" icon="undo"
        onClick=${() => open(RetryDialog)}>Retry<//>`}
      ${session.isAdmin && job && job.status !== "RUNNING" &&
        html`<${Button} icon="trash" onClick=${() => open(DeleteDialog)}>Delete<//>`}
    <//>
    ${state.error?.status === 404 ? html`<${Gone} id=${id} />` : html`<${Loaded} state=${state}>
      ${() => html`
        <${Outlook} job=${job} />
        ${job.withheld && html`<${Notice} icon="lock"><p>
          This queue's handlers are given secrets, so only admins see its entries and output.
        </p><//>`}
        <${About} job=${job} />
        <${Handlers} job=${job} />
        <${Outputs} job=${job} />
        <${Difference} job=${job} />
      `}
    <//>`}
  `;
}

const Gone = ({ id }) => html`<${Card}>
  <${Empty} icon="search" title="No such job"
    action=${html`<${Button} href=${to.history({ actor: `job:${id}` })}>See what it saved<//>`}
  >It may have been deleted, and only the newest passed jobs are kept.<//>
<//>`;

function Outlook({ job }) {
  const { freeze } = useStatus();
  const read = (signal) => api.get(path`/queue/${job.queue}`, {}, signal);
  const queue = useLoad(read, [], { enabled: job.status === "WAITING", every: REFRESH_MS }).data;
  const others = to.jobs({ queue: job.queue, host: job.host });
  if (job.status === "FAILED") {
    return html`<${Notice} tone="bad" title="This job failed">
      ${job.message && html`<p class="jobs-text">${withoutColours(job.message)}</p>`}
      ${job.dry_run ? html`<p>
        A dry run is not retried. Start another from <a href=${others}>its queue</a>.
      </p>` : html`<p>
        The host's <a href=${others}>later jobs in this queue</a> wait until an admin retries or
        deletes it.
      </p>`}
    <//>`;
  }
  if (job.status === "WAITING" && freeze) {
    return html`<${Notice} tone="warn" title="The freeze holds this job">
      <p>No job starts while the fleet is frozen. It can start once an admin lifts the freeze.</p>
    <//>`;
  }
  if (queue?.paused) {
    return html`<${Notice} tone="warn" icon="pause" title="Its queue is paused">
      <p>It can start once an admin resumes <a href=${others}>${job.queue}</a>.</p>
    <//>`;
  }
  return job.status === "WAITING" && html`<${Notice}><p>
    It starts when a worker is free, and the host's${" "}
    <a href=${others}>earlier jobs in it</a> have passed.
  </p><//>`;
}

function About({ job }) {
  const moment = (value) => value && html`<${Time} value=${value} absolute />`;
  const list = (rows) => html`<dl class="properties">
    ${rows.filter(([, shown]) => shown).map(([name, shown]) =>
      html`<dt>${name}</dt><dd>${shown}</dd>`)}
  </dl>`;
  return html`<${Card}><div class="grid jobs-facts">
    ${list([
      ["Queue", html`<a class="name" href=${to.jobs({ queue: job.queue })}>${job.queue}</a>`],
      ["Host", html`<${NodeLink} name=${job.host} />`],
      ["Event", job.event],
      ["Revision", job.revision && html`<a href=${to.revision(job.revision)}>${job.revision}</a>`],
      ["Worker", job.worker],
    ])}
    ${list([
      ["Made", moment(job.created)],
      ["Started", moment(job.started)],
      ["Finished", moment(job.finished)],
      ["Took", duration(job)],
      ["Attempt", job.attempt],
    ])}
  </div><//>`;
}

function RetryDialog({ job, close, reload }) {
  async function retry() {
    await api.request("POST", path`/job/${job.job_id}/retry`);
    toast("The job will run again.");
    reload();
  }
  return html`<${FormDialog} title="Retry job ${job.job_id}?" confirmLabel="Retry" close=${close}
    action=${retry}
  ><p>All its handlers run again from the first, with the queue's current files.</p><//>`;
}

function DeleteDialog({ job, close }) {
  async function remove() {
    await api.request("DELETE", path`/job/${job.job_id}`);
    toast(`Deleted job ${job.job_id}.`);
    navigate(to.jobs({ queue: job.queue }), { replace: true });
  }
  return html`<${FormDialog} danger title="Delete job ${job.job_id}?" confirmLabel="Delete"
    close=${close} action=${remove}
  ><p>
    ${job.status === "PASSED" ? "Its record and output are removed. What it did is not undone."
      : "Its work is left undone, and the host's later jobs in this queue go ahead."}
  </p><//>`;
}
