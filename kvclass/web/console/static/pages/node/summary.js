// What a node is, at a glance.
import {
  api, Card, Chip, html, json, Loaded, NodeLink, plural, session, term, to, useLoad, Value,
} from "../../shell.js";
import { LINKS } from "./graph.js";
import { LastRun } from "./runs.js";
import { Drift, RECORDS, Sources, sourcesOf, useDrift } from "./sources.js";

const SUBGROUPS_NAMED = 12;

const Property = ({ name, children }) => html`<dt>${name}</dt><dd>${children}</dd>`;

export function Summary({ node: { id, at, kind, parent, declared, explanation } }) {
  const environment = explanation.environment?.value;
  const [sources, drift] = [sourcesOf(declared), useDrift(id, at).data ?? []];
  const meta = json.keys(declared.meta).filter((key) => key !== RECORDS);
  return html`<${Card}><dl class="properties node-summary">
    <${Property} name="Parents"><${Parents} parents=${parent} at=${at} /><//>
    ${environment && html`<${Property} name="Environment">${environment}<//>`}
    ${kind === "host" && !at && html`<${LastRun} id=${id} />`}
    ${declared.match && html`<${Property} name="Rule"><code>${declared.match}</code><//>`}
    ${Boolean(declared.priority) && html`<${Property} name="Priority">${declared.priority}<//>`}
    ${sources.length > 0 &&
      html`<${Property} name="Source"><${Sources} names=${sources} drift=${drift} /><//>`}
    ${meta.length > 0 &&
      html`<${Property} name="Meta"><${Value} value=${declared.meta} limit=${120} /><//>`}
    ${kind === "group" && session.reads && !at && html`<${Descendants} id=${id} />`}
  </dl><//><${Drift} id=${id} drift=${drift} />`;
}

function Parents({ parents, at }) {
  if (!parents.length) return html`<span class="muted">None</span>`;
  return html`<div class="chips">
    ${parents.map(({ node_id: name, link }) => html`<span class="node-parent" key=${name}>
      <${NodeLink} chip name=${name} query=${{ at }} tone=${link === "matched" ? "accent" : ""} />
      ${link !== "declared" && html`<span class="hint">${LINKS[link]}</span>`}
    </span>`)}
    ${parents.length > 1 && html`<span class="hint">A later one wins.</span>`}
  </div>`;
}

function Descendants({ id }) {
  const [under, children] = [term("under", id), term("parent", id)];
  const state = useLoad(async (signal) => {
    const count = async (q) => (await api.get("/search", { q, view: "count" }, signal)).count;
    const named = { q: under, kind: "group", view: "names", limit: SUBGROUPS_NAMED };
    const [hosts, direct, { data: names, headers }] = await Promise.all([
      count(under), count(children), api.read("/search", named, signal),
    ]);
    return { hosts, direct, names, groups: Number(headers.get("X-Kvclass-Total")) };
  }, [], { live: true });

  return html`
    <${Property} name="Hosts"><${Loaded} state=${state} lines=${1}>${({ hosts, direct }) => html`
      <a href=${to.search(under)}>${plural(hosts, "host")}</a>
      ${direct > 0 && direct < hosts && html`<span class="muted">, with${" "}
        <a href=${to.search(children)}>${plural(direct, "direct child", "direct children")}</a>
      </span>`}
    `}<//><//>
    ${state.data?.groups > 0 && html`<${Property} name="Subgroups"><div class="chips">
      <a href=${to.search(under, { kind: "group" })}>${plural(state.data.groups, "subgroup")}</a>
      ${state.data.names.map((name) => html`<${NodeLink} chip key=${name} name=${name} />`)}
      ${state.data.groups > SUBGROUPS_NAMED && html`<${Chip}>…<//>`}
    </div><//>`}
  `;
}
