import {
  api, Badge, Button, Card, Field, FormDialog, formatNumber, html, Notice, openDialog, path, plural,
  sentence, session, Table, Time, to, toast, useLoad, useState,
} from "../../shell.js";
import { RunDialog } from "./run.js";
import { REFRESH_MS, STATUSES } from "./status.js";

export function Queues({ queues, onChange }) {
  async function open(Dialog, queue) {
    await openDialog((close) => html`<${Dialog} queue=${queue} close=${close} />`);
    onChange();
  }
  const columns = [
    { label: "Queue", cell: (queue) => html`<${About} queue=${queue} />` },
    ...[...STATUSES].map(([status, { label }]) => ({
      label,
      class: "number jobs-count",
      cell: (queue) => html`<${Count} queue=${queue} status=${status} />`,
    })),
  ];
  const actions = (queue) => html`<div class="row jobs-actions">
    <${Button} small icon="play" label="Run ${queue.name}" onClick=${() => open(RunDialog, queue)}>
      Run
    <//>
    ${queue.paused
      ? html`<${Button} small icon="check" label="Resume ${queue.name}"
        onClick=${() => open(ResumeDialog, queue)}>Resume<//>`
      : html`<${Button} small icon="pause" label="Pause ${queue.name}"
        onClick=${() => open(PauseDialog, queue)}>Pause<//>`}
  </div>`;
  if (session.isAdmin) columns.push({ label: "Actions", hideLabel: true, cell: actions });

  return html`
    ${queues.filter((queue) => queue.paused).map((queue) =>
      html`<${Paused} key=${queue.name} queue=${queue} open=${open} />`)}
    <${Card} title="Queues" flush class="jobs-queues">
      <${Table} label="Queues" columns=${columns} rows=${queues} rowKey=${(queue) => queue.name} />
    <//>
  `;
}

const About = ({ queue }) => html`<div class="jobs-about">
  <div class="row">
    <a class="name" href=${to.jobs({ queue: queue.name })}>${queue.name}</a>
    ${queue.paused && html`<${Badge} tone="warn">Paused<//>`}
    ${!queue.remote && html`<${Badge}>Local workers only<//>`}
  </div>
  ${queue.description && html`<div class="small">${queue.description}</div>`}
  <div class="hint">
    <a class="mono" href=${to.search(queue.when)}>${queue.when}</a>
    ${queue.on.length > 0 ? ` on ${queue.on.join(", ")}` : " by hand only"}
  </div>
</div>`;

function Count({ queue, status }) {
  const [count, { label }] = [queue.count[status], STATUSES.get(status)];
  const caption = html`<span class="jobs-caption" aria-hidden="true">${label}</span>`;
  if (!count) return html`${caption}<span class="muted">0</span>`;
  return html`${caption}<a class="name jobs-${label.toLowerCase()}"
    href=${to.jobs({ queue: queue.name, status })}
    aria-label="${formatNumber(count)} ${label.toLowerCase()} in ${queue.name}"
  >${formatNumber(count)}</a>`;
}

function Paused({ queue, open }) {
  const { name, paused: { reason, since }, count } = queue;
  return html`<${Notice} tone="warn" icon="pause" title="The queue ${name} is paused">
    <p class="jobs-text">${sentence(reason)}</p>
    <p>
      It stopped <${Time} value=${since} />, and holds${" "}
      <a href=${to.jobs({ queue: name, status: "WAITING" })}>
        ${plural(count.WAITING, "waiting job")}
      </a>. ${!session.isAdmin && "An admin can resume it, or discard its jobs."}
    </p>
    ${session.isAdmin && html`<div class="row jobs-decision">
      <${Button} small icon="check" onClick=${() => open(ResumeDialog, queue)}>Resume<//>
      ${count.WAITING > 0 &&
        html`<${Button} small icon="trash" onClick=${() => open(DiscardDialog, queue)}>Discard<//>`}
    </div>`}
  <//>`;
}

function PauseDialog({ queue: { name }, close }) {
  const [comment, setComment] = useState("");
  async function pause() {
    await api.request("POST", path`/queue/${name}/pause`, { query: { comment: comment.trim() } });
  }
  return html`<${FormDialog} title="Pause ${name}?" confirmLabel="Pause" close=${close}
    action=${pause}
  >
    <p>Running jobs finish. Changes still make jobs, which wait until an admin resumes it.</p>
    <${Field} label="Comment" hint="Say why. It is shown while the queue is paused.">
      ${(control) => html`<input ...${control} autofocus autocomplete="off" maxlength="1000"
        value=${comment} onInput=${(event) => setComment(event.currentTarget.value)} />`}
    <//>
  <//>`;
}

/** The count follows the queue. The write is refused if more jobs wait than the dialog shows. */
function EndPause({ queue, discard, children, ...dialog }) {
  const load = (signal) => api.get(path`/queue/${queue.name}`, {}, signal);
  const now = useLoad(load, [], { every: REFRESH_MS });
  const waiting = (now.data ?? queue).count.WAITING;

  async function end() {
    try {
      const query = { discard, max_affected: waiting };
      const { data } = await api.request("POST", path`/queue/${queue.name}/confirm`, { query });
      toast(discard ? `Discarded ${plural(data.jobs, "job")}.` : `${queue.name} goes on.`);
    } catch (error) {
      if (error.code !== "too-many-affected" || error.problem.affected <= waiting) throw error;
      await now.reload();
      throw new Error("More jobs have arrived, so nothing was done. Check the new number.");
    }
  }
  return html`<${FormDialog} ...${dialog} danger=${discard} action=${end}>
    <p>${children(plural(waiting, "waiting job"))}</p>
  <//>`;
}

const ResumeDialog = (props) => html`<${EndPause} ...${props} discard=${false}
  title="Resume ${props.queue.name}?" confirmLabel="Resume"
>${(jobs) => `Workers will run its ${jobs}.`}<//>`;

const DiscardDialog = (props) => html`<${EndPause} ...${props} discard
  title="Discard the waiting jobs of ${props.queue.name}?" confirmLabel="Discard"
>${(jobs) => `Its ${jobs} will never run. The changes to the hosts stay, and the queue goes on.`}<//>`;
