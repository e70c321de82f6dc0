// Starts a queue's jobs by hand.
import {
  api, Field, FormDialog, html, NameInput, navigate, path, plural, Segmented, sentence, to,
  toast, useLoad, useState,
} from "../../shell.js";

const EVENTS = ["manual", "enter", "change", "leave"];
const TARGETS = [
  { value: "host", label: "One host" },
  { value: "all", label: "All its hosts" },
];

export function RunDialog({ queue, close }) {
  const [form, setForm] = useState({ target: "host", host: "", event: "manual", check: true });
  const set = (changes) => setForm((old) => ({ ...old, ...changes }));
  const { target, host, event, check } = form;
  const matching = useLoad(
    (signal) => api.get("/search", { q: queue.when, view: "count" }, signal),
    [],
    { enabled: target === "all", live: true },
  );

  async function start() {
    if (target === "all" && !matching.data) throw new Error("The hosts have not been counted yet.");
    const query = { max_affected: matching.data?.count };
    const body = { ...(target === "host" && { host: [host.trim()] }), event, check };
    const { data: { job: ids }, warnings } =
      await api.request("POST", path`/queue/${queue.name}/run`, { query, body });
    if (ids.length) toast(`Made ${plural(ids.length, "job")}.`);
    if (warnings.length) toast(warnings.map(sentence).join("\n"), { tone: "warn" });
    navigate(ids.length === 1 ? to.job(ids[0]) : to.jobs({ queue: queue.name }));
  }

  return html`<${FormDialog} title="Run ${queue.name}" close=${close} action=${start}
    confirmLabel=${check ? "Start a dry run" : "Run for real"} danger=${!check}
  >
    <p class="jobs-text">Runs <span class="mono">${queue.handler.join(", ")}</span>.</p>
    <div>
      <${Segmented} label="Hosts" options=${TARGETS} value=${target}
        onChange=${(value) => set({ target: value })} />
    </div>
    ${target === "host"
      ? html`<${Field} label="Host">
          ${(control) => html`<${NameInput} ...${control} of="host" required autofocus value=${host}
            onInput=${(text) => set({ host: text })} onPick=${(text) => set({ host: text })} />`}
        <//>`
      : html`<${Matching} when=${queue.when} state=${matching} />`}
    <${Field} label="Event" hint="Handlers are told this. On leave, most undo their work.">
      ${(control) => html`<select ...${control} value=${event}
        onChange=${({ currentTarget }) => set({ event: currentTarget.value })}
      >${EVENTS.map((name) => html`<option value=${name}>${name}</option>`)}</select>`}
    <//>
    <label class="check">
      <input type="checkbox" checked=${check}
        onChange=${({ currentTarget }) => set({ check: currentTarget.checked })} />
      Dry run: handlers say what they would do, and no outputs are saved
    </label>
  <//>`;
}

function Matching({ when, state: { data, error } }) {
  if (error) return html`<p class="field-error">${sentence(error.message)}</p>`;
  return html`<p role="status">
    ${data ? `${plural(data.count, "job")}: one` : "One job"} for each host that matches${" "}
    <span class="mono">${when}</span>.
  </p>`;
}
