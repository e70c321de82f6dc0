import {
  Button, Chip, Combobox, Field, html, NameInput, session, setQuery, useLayoutEffect, useState,
} from "../../shell.js";

const KEYS = ["node", "class", "actor", "since", "change_id"];
const PERIODS = new Map([
  ["", "All time"],
  ["1h", "Last hour"],
  ["1d", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
]);

// A narrow token may read history only with its node or its class.
const isFixed = (key) => !session.reads && (key === "node" || key === "class");

export const filtersOf = (query) => Object.fromEntries(KEYS.map((key) => [key, query[key] ?? ""]));

export const hasChoices = (filters) => KEYS.some((key) => filters[key] && !isFixed(key));

const apply = (filters) => setQuery({ ...filters, before: null }, { push: true });

export const clearFilters = () =>
  apply(Object.fromEntries(KEYS.filter((key) => !isFixed(key)).map((key) => [key, null])));

export function Filters({ filters, actors }) {
  const [typed, setTyped] = useState(filters);
  useLayoutEffect(() => setTyped(filters), Object.values(filters));

  const applyWith = (changes) =>
    apply({ ...Object.fromEntries(KEYS.map((key) => [key, typed[key].trim()])), ...changes });
  const box = (key, label, Box, props) => html`<${Field} label=${label}>
    ${(control) => html`<${Box} ...${control} ...${props} value=${typed[key]} placeholder="Any"
      onInput=${(text) => setTyped((old) => ({ ...old, [key]: text }))}
      onPick=${(text) => {
        setTyped((old) => ({ ...old, [key]: text }));
        applyWith({ [key]: text });
      }} />`}
  <//>`;
  const periods = new Map(PERIODS);
  if (!periods.has(filters.since)) periods.set(filters.since, `After ${filters.since}`);

  function submit(event) {
    event.preventDefault();
    applyWith({});
  }

  return html`<form class="history-filters" aria-label="Filters" onSubmit=${submit}>
    ${session.reads && box("node", "Node", NameInput, { of: "node", "data-search": true })}
    ${session.reads && box("class", "Class", NameInput, { of: "class" })}
    ${box("actor", "Actor", Combobox, { options: actors })}
    <${Field} label="Period">
      ${(control) => html`<select ...${control} value=${typed.since}
        onChange=${(event) => applyWith({ since: event.currentTarget.value })}
      >${[...periods].map(([value, label]) => html`<option value=${value}>${label}</option>`)}
      </select>`}
    <//>
    <div class="row">
      <${Button} type="submit">Filter<//>
      ${hasChoices(filters) && html`<${Button} kind="ghost" onClick=${clearFilters}>Clear<//>`}
      ${filters.change_id && html`<${Chip} removeLabel="Show other changes too"
        onRemove=${() => applyWith({ change_id: null })}>Change ${filters.change_id}<//>`}
    </div>
  </form>`;
}
