// One host or group, now or as it was. The query holds `tab`, `at`, `find`, `show` and `before`.
import {
  Badge, Button, ErrorState, foldNode, html, Loading, PageHeader, session, setQuery, Tabs, to,
  useFrozen, useLoad,
} from "../../shell.js";
import { Ancestry } from "./ancestry.js";
import { Facts } from "./facts.js";
import { History, mayReadHistory } from "./history.js";
import { loadNode } from "./load.js";
import { Lookups } from "./lookups.js";
import { Missing } from "./missing.js";
import { Passing } from "./passing.js";
import { PastNotice } from "./past.js";
import { Resolved } from "./resolved.js";
import { RetireButton, Retired } from "./retiring.js";
import { Runs } from "./runs.js";
import { Since } from "./since.js";
import { Summary } from "./summary.js";

const TABS = [
  { id: "resolved", label: "Resolved", Panel: Resolved },
  { id: "since", label: "Changes since", Panel: Since, when: (node) => node.at },
  { id: "ancestry", label: "Ancestry", Panel: Ancestry },
  { id: "facts", label: "Facts", Panel: Facts, when: (node) => node.kind === "host" },
  { id: "runs", label: "Runs", Panel: Runs, when: (node) => node.kind === "host" },
  { id: "history", label: "History", Panel: History, when: (node) => mayReadHistory(node.id) },
  { id: "lookups", label: "Puppet and CFEngine", Panel: Lookups },
];

export default function NodePage({ params, query }) {
  const id = foldNode(params.id);
  const at = (session.reads && query.at) || null;
  const state = useLoad((signal) => loadNode(id, at, signal), [at], { live: !at });
  // What is left from another moment must not stand under this one's notice.
  const isRetired = state.error?.code === "retired";
  const node = state.data?.at === at && !isRetired ? state.data : undefined;
  const mayEdit = !useFrozen() && session.mayEditNode(id);
  const isMissing = state.error?.code === "not-found";
  const kind = node && (node.kind === "group" ? "Group" : "Host");

  return html`
    <${PageHeader} title=${id} eyebrow=${kind ?? "Node"} subtitle=${node?.declared.description}
      badges=${at && html`<${Badge} tone="warn">Past version<//>`}
    >
      ${node?.kind === "host" && !at && mayEdit && html`<${RetireButton} id=${id} />`}
      ${node && !at && mayEdit &&
        html`<${Button} kind="primary" icon="edit" href=${to.edit(id)}>Edit<//>`}
    <//>
    ${at && html`<${PastNotice} key=${at} at=${at} revision=${node?.revision} />`}
    ${query.at && !at && html`<p class="muted">
      Your token may not read the past, so this is the present.
    </p>`}
    ${isMissing && html`<${Missing} id=${id} at=${at} error=${state.error} query=${query} />`}
    ${isRetired && html`<${Retired} id=${id} mayEdit=${mayEdit && !at} query=${query} />`}
    ${state.error && !isMissing && !isRetired &&
      html`<${ErrorState} error=${state.error} retry=${state.reload} />`}
    ${node ? html`<${Body} node=${node} query=${query} />`
      : !state.error && html`<${Loading} lines=${8} />`}
  `;
}

function Body({ node, query }) {
  const tabs = TABS.filter(({ when }) => !when || when(node));
  const { id, Panel } = tabs.find((tab) => tab.id === query.tab) ?? tabs[0];
  const choose = (tab) => setQuery({ tab: tab === tabs[0].id ? null : tab, before: null });
  return html`
    <${Summary} node=${node} />
    <${Passing} node=${node} />
    <${Tabs} label="Views of ${node.id}" tabs=${tabs} value=${id} onChange=${choose}>
      <${Panel} node=${node} id=${node.id} at=${node.at} query=${query} />
    <//>
  `;
}
