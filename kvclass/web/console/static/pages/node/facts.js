// What a host says of itself, as a tree whose branches are drawn when opened.
import {
  api, Card, Empty, html, Icon, json, Loaded, Notice, path, plural, session, term, Time, to,
  useLoad, useMemo, useState, Value,
} from "../../shell.js";
import { Filter } from "./filter.js";

const AT_ONCE = 200;

async function loadFacts(id, signal) {
  if (session.reads) {
    // Asked first, because a browser logs the 404 for a host without facts as an error.
    const q = `${term("name", id)} seen:>=0s`;
    if (!(await api.get("/search", { q, view: "count" }, signal)).count) return null;
  }
  try {
    return await api.get(path`/node/${id}/facts`, { view: "full" }, signal);
  } catch (error) {
    if (error.code === "not-found") return null;
    throw error;
  }
}

/** The `[key, value]` pairs inside a hash or a list. */
function inside(value) {
  if (Array.isArray(value)) return value.map((item, index) => [String(index), item]);
  const pairs = json.typeOf(value) === "hash" ? json.entries(value) : [];
  return pairs.toSorted(([one], [other]) => one.localeCompare(other));
}

function* leaves(value, field) {
  const pairs = inside(value);
  if (!pairs.length) yield { field, value };
  for (const [key, item] of pairs) yield* leaves(item, `${field}.${key}`);
}

export function Facts({ id, at }) {
  const state = useLoad((signal) => loadFacts(id, signal), [], { live: 5000 });
  return html`
    ${at && html`<${Notice}>Facts have no history. These are the ones it has now.<//>`}
    <${Loaded} state=${state} lines=${6}>${(facts) => facts
      ? html`<${Sent} ...${facts} />`
      : html`<${Card}><${Empty} title="No facts">
          This host has sent none. Its agent or its Puppet server can send them.
        <//><//>`}<//>
  `;
}

function Sent({ fact, trusted, seen }) {
  const [typed, setTyped] = useState("");
  const find = typed.trim().toLowerCase();
  return html`
    <div class="row spread">
      <${Filter} label="Filter facts" value=${typed} onChange=${setTyped} />
      ${seen && html`<span class="muted small">Last sent <${Time} value=${seen} /></span>`}
    </div>
    ${json.keys(trusted).length > 0 &&
      html`<${Tree} title="Trusted facts" root="trusted" facts=${trusted} find=${find} />`}
    <${Tree} title="Facts" root="fact" facts=${fact} find=${find} />
  `;
}

function Tree({ title, root, facts, find }) {
  const rows = useMemo(() => {
    if (!find) return branches(facts, root);
    const labelled = (leaf) => ({ ...leaf, label: leaf.field.slice(root.length + 1) });
    const fits = ({ label, value }) =>
      `${label}\n${json.plain(value)}`.toLowerCase().includes(find);
    return [...leaves(facts, root)].map(labelled).filter(fits);
  }, [facts, find]);
  return html`<${Card} title=${title}>
    ${rows.length
      ? html`<${Rows} key=${find} rows=${rows} />`
      : html`<p class="muted">${find ? "None fits the filter." : "None."}</p>`}
  <//>`;
}

const branches = (value, field) =>
  inside(value).map(([label, item]) => ({ label, value: item, field: `${field}.${label}` }));

function Rows({ rows }) {
  const [most, setMost] = useState(AT_ONCE);
  return html`<ul class="plain-list node-facts">
    ${rows.slice(0, most).map((row) => html`<li key=${row.label}><${Fact} ...${row} /></li>`)}
    ${rows.length > most && html`<li class="node-fact">
      <button type="button" class="link" onClick=${() => setMost(most + AT_ONCE)}>
        Show more (${plural(rows.length - most, "fact")} left)
      </button>
    </li>`}
  </ul>`;
}

function Fact({ label, value, field }) {
  const [isOpen, setOpen] = useState(false);
  const { length: size } = inside(value);
  if (size) {
    return html`<details onToggle=${(event) => setOpen(event.currentTarget.open)}>
      <summary><span class="name">${label}</span>
        <span class="hint"> ${plural(size, Array.isArray(value) ? "item" : "key")}</span>
      </summary>
      ${isOpen && html`<${Rows} rows=${branches(value, field)} />`}
    </details>`;
  }
  const isSearchable = session.reads && !/^(hash|list)$/.test(json.typeOf(value));
  return html`<div class="node-fact">
    <span class="name">${label}</span>
    <span><${Value} value=${value} limit=${200} /></span>
    ${isSearchable && html`<a href=${to.search(term(field, value))}
      aria-label="Find hosts with the same ${label}" title="Find hosts with this value"
    ><${Icon} name="search" /></a>`}
  </div>`;
}
