// One stored change: what it edits, its effect, how far it is, and what has happened to it.
import {
  api, Card, ChangeList, ChangeState, Effect, html, inPlainWords, Loaded, Notice, PageHeader, path,
  session, stoppedByItself, Time, titleOf, to, useLoad,
} from "../../shell.js";
import { Events } from "./events.js";
import { Rollout } from "./rollout.js";
import { Verbs } from "./verbs.js";

const UNFINISHED = ["proposed", "scheduled", "rolling", "paused", "temporary"];
const STOPPED = {
  rolled_back: "It was rolled back by itself",
  conflict: "It could not be made or undone",
  paused: "It paused by itself",
};
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

export function OneChange({ id }) {
  const every = (change) => (!change || UNFINISHED.includes(change.state)) && 1000;
  const state = useLoad((signal) => api.get(path`/change/${id}`, {}, signal), [], { every });
  const change = state.data;
  return html`
    <${PageHeader} title=${change ? titleOf(change) : id}
      eyebrow=${html`<a href=${to.changes()}>Changes</a>`}
      badges=${change && html`<${ChangeState} state=${change.state} />`}
    >${change && html`<${Verbs} change=${change} onDone=${state.reload} />`}<//>
    <${Loaded} state=${state} lines=${8}>${() => html`<${Body} change=${change} />`}<//>
  `;
}

function Body({ change }) {
  const { state, cause, rollout, may, actor } = change;
  return html`
    ${cause && html`<${Notice} tone=${stoppedByItself(change) ? "bad" : "warn"}
      title=${stoppedByItself(change) && STOPPED[state]}>${inPlainWords(cause)}<//>`}
    ${state === "proposed" && !may.includes("approve") && html`<${Notice}>
      ${actor === session.name ? "Nobody approves their own change. Send an approver this page's address."
        : "It waits for an approver."}
    <//>`}
    ${rollout && html`<${Rollout} change=${change} />`}
    <div class="changes-columns">
      <div class="stack"><${Edits} change=${change} /><${ItsEffect} change=${change} /></div>
      <div class="stack"><${About} change=${change} /><${Events} events=${change.event} /></div>
    </div>
  `;
}

function Edits({ change: { edit, more_edits: more, restated } }) {
  const renames = edit.filter((item) => item.renamed);
  return html`<${Card} title="What it edits"><div class="stack tight">
    ${renames.map(({ before, after }) => html`<p>
      Renames <span class="name">${before}</span> to <span class="name">${after}</span>.
    </p>`)}
    <${ChangeList} change=${edit.filter((item) => !item.renamed)} more=${more} firstLines=${20} />
    ${restated.map(({ subject, declaration }) => html`<p>
      Takes over the temporary ${declaration} of <span class="name">${subject}</span>.
    </p>`)}
  </div><//>`;
}

function ItsEffect({ change }) {
  const { change_id: id, state, version } = change;
  const isAhead = ["proposed", "scheduled", "rolling", "paused"].includes(state);
  const tense = isAhead ? "will change"
    : ["done", "temporary"].includes(state) ? "changed"
    : "would be changed by it";
  const listHosts = async (examples, signal) =>
    (await api.get(path`/change/${id}/effect`, { examples }, signal)).difference;
  return html`<${Card} title="Effect on hosts">
    <${Effect} key=${version && state} effect=${change} tense=${tense} listHosts=${isAhead && listHosts} />
  <//>`;
}

function span(seconds) {
  const [unit, size] = UNITS.find(([, each]) => seconds % each === 0) ?? UNITS.at(-1);
  return new Intl.NumberFormat("en", { style: "unit", unit, unitDisplay: "long" }).format(seconds / size);
}

function About({ change }) {
  const { start, until, lasts, approved_by: approver, approver_token_made_by: maker } = change;
  const time = (value) => value && html`<${Time} value=${value} absolute />`;
  const rows = [
    ["Asked by", change.actor],
    ["Asked", time(change.created)],
    ["Approved by", approver && `${approver}${maker ? `, whose token ${maker} made` : ""}`],
    ["Starts", time(start) ?? (change.state === "proposed" && "Once it is approved")],
    ["Ends", time(until) ?? (lasts && `${span(Number(lasts))} after it is made`)],
    ["Id", html`<code>${change.change_id}</code>`],
  ];
  return html`<${Card} title="About"><dl class="properties">
    ${rows.map(([name, value]) => value ? html`<dt>${name}</dt><dd>${value}</dd>` : null)}
  </dl><//>`;
}
