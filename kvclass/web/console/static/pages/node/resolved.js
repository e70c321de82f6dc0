// Every class and value of a node, with its reasons.
import {
  Badge, Button, Card, ClassLink, Empty, foldClass, formatNumber, html, json, Segmented, session,
  setQuery, Table, useEffect, useState, Value,
} from "../../shell.js";
import { Absent } from "./absent.js";
import { Filter } from "./filter.js";
import { Origin } from "./origin.js";

const ROWS_AT_ONCE = 200;
const KINDS = [
  { value: "", label: "All", keeps: () => true },
  { value: "own", label: "Its own", keeps: (item) => item.winner?.path?.length === 1 },
  { value: "overrides", label: "Overrides", keeps: (item) => item.overrode.length > 0 },
  { value: "removed", label: "Removed", keeps: (item) => /^(cancelled|unset)$/.test(item.state) },
];

const fullName = ({ name, parameter }) => (parameter ? `${name}::${parameter}` : name);

function textOf(item) {
  const parts = [item.winner || {}, ...(item.merged ?? []), ...item.overrode];
  const values = [item, ...parts].filter((each) => "value" in each);
  return [
    fullName(item),
    ...values.map(({ value }) => json.plain(value)),
    ...parts.flatMap((part) => part.path?.slice(1) ?? part.node_id),
  ].join("\n").toLowerCase();
}

function sectionsOf({ attribute, class: classes, class_parameter: parameters, environment }) {
  const named = (item) => html`<span class="name">${item.name}</span>`;
  const className = (item) => html`<${ClassLink} name=${item.name} />`;
  const parameter = (item) => html`${className(item)}<span class="muted">::</span><wbr />
    <span class="name">${item.parameter}</span>`;
  return [
    { title: "Attributes", items: attribute, name: named },
    { title: "Classes", items: classes, name: className },
    { title: "Class parameters", items: parameters, name: parameter },
    { title: "Environment", items: environment ? [environment] : [], name: named },
  ];
}

export function Resolved({ node, query }) {
  const find = query.find?.trim() ?? "";
  const kinds = KINDS.filter(({ value }) => session.reads || value !== "overrides");
  const kind = kinds.find(({ value }) => value === query.show) ?? kinds[0];
  const fits = (item) => !find || textOf(item).includes(find.toLowerCase());
  const sections = sectionsOf(node.explanation);
  const all = sections.flatMap(({ items }) => items);
  const shown = sections
    .map((each) => ({ ...each, rows: each.items.filter((item) => kind.keeps(item) && fits(item)) }))
    .filter(({ rows }) => rows.length);
  const isNamed = (item) => item.state !== "absent" && fullName(item) === foldClass(find);
  const isLacked = find && session.reads && !all.some(isNamed);

  return html`
    <div class="row">
      <${Filter} label="Filter classes and values" placeholder="Filter by name, value or group"
        value=${query.find ?? ""} onChange=${(text) => setQuery({ find: text })} />
      <${Segmented} label="Show" options=${kinds} value=${kind.value}
        onChange=${(show) => setQuery({ show })} />
    </div>
    ${!session.reads && html`<p class="muted small">
      Your token sees what is this node's own and what it inherits. Seeing which group gave each
      takes the scope <code>read</code>.
    </p>`}
    ${shown.map((each) => html`<${Section} key=${each.title} ...${each} at=${node.at} />`)}
    ${!shown.length && html`<${Card}>${all.length
      ? html`<${Empty} icon="search" title="Nothing fits the filter" action=${html`<${Button}
          onClick=${() => setQuery({ find: null, show: null })}>Show everything<//>`} />`
      : html`<${Empty} title="No classes or values">It declares and inherits nothing.<//>`}<//>`}
    ${isLacked && html`<${Absent} key=${find} node=${node} name=${find} />`}
  `;
}

function Section({ title, items, rows, name, at }) {
  const [most, setMost] = useState(ROWS_AT_ONCE);
  useEffect(() => setMost(ROWS_AT_ONCE), [rows.length]);
  const columns = [
    { label: "Name", class: "node-name", cell: name },
    { label: title === "Classes" ? "State" : "Value", class: "node-value", cell: outcome },
    { label: "Comes from", cell: (item) => html`<${Origin} item=${item} at=${at} />` },
  ];
  const count = rows.length < items.length ? `${formatNumber(rows.length)} of ` : "";
  return html`<${Card} title=${title} flush class="node-items"
    actions=${html`<${Badge}>${count}${formatNumber(items.length)}<//>`}
  >
    <${Table} label=${title} columns=${columns} rows=${rows.slice(0, most)}
      rowKey=${(item) => `${item.name}\n${item.parameter}`} />
    ${rows.length > most && html`<div class="node-footer">
      <${Button} small onClick=${() => setMost(most + ROWS_AT_ONCE)}>Show more<//>
    </div>`}
  <//>`;
}

function outcome({ state, value, name }) {
  if (state === "member") return html`<${Badge} tone="good">member<//>`;
  if (state === "absent") return html`<${Badge}>not a member<//>`;
  if (value === undefined) return html`<${Badge} tone="bad">${state}<//>`;
  return html`<${Value} value=${value} limit=${240} />
    ${state === "inactive" && html`<div class="hint">No effect: not in the class ${name}</div>`}`;
}
