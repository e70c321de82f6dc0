// Which fields the table shows, and the dialog that chooses them.
import { api, Button, Field, html, Modal, useState } from "../../shell.js";
import { NameBox } from "./name-box.js";
import { fieldsOf } from "./syntax.js";

const MOST_COLUMNS = 64;
const MOST_FROM_QUERY = 3;
const USUAL = ["environment", "parent"];
// Long lists, or the same for every match.
const UNTELLING = new Set(["class", "under", "has", "is"]);
const BUILT_IN = new Map([
  ["name", { label: "Name", width: 17 }],
  ["environment", { label: "Environment", width: 8 }],
  ["parent", { label: "Parents", width: 20 }],
  ["under", { label: "Ancestors", width: 24 }],
  ["class", { label: "Classes", width: 28 }],
  ["seen", { label: "Last seen", width: 9 }],
  ["last_run.status", { label: "Last run's status", width: 9 }],
  ["last_run.age", { label: "Last run", width: 9 }],
  ["last_run.failed_class", { label: "Failed classes", width: 16 }],
  ["looked_up", { label: "Last lookup", width: 9 }],
  ["created", { label: "Created", width: 9 }],
]);

export const columnLabel = (field) => BUILT_IN.get(field)?.label ?? field;

/** The least, in rem. */
export const columnWidth = (field) => BUILT_IN.get(field)?.width ?? 11;

// The API takes columns with commas between them.
const canBeColumn = (field) => field !== "" && !field.includes(",");

/** Those that the URL names; with none, the fields that the query asks about and the usual ones. */
export function columnsOf(chosen, q) {
  const asked = fieldsOf(q).filter((field) => canBeColumn(field) && !UNTELLING.has(field));
  const fields = chosen?.split(",") ?? [...[...new Set(asked)].slice(0, MOST_FROM_QUERY), ...USUAL];
  const names = fields.map((field) => field.trim()).filter(canBeColumn);
  return [...new Set(["name", ...names])].slice(0, MOST_COLUMNS);
}

/** Closes with the URL's new `fields`, which is empty for the automatic choice. */
export function ColumnsDialog({ fields, close }) {
  const [chosen, setChosen] = useState(fields.slice(1));
  const [typed, setTyped] = useState("");
  const [error, setError] = useState("");
  const all = ["name", ...chosen];

  async function suggest(prefix, signal) {
    const { field } = await api.get("/search/fields", { prefix, limit: 50 }, signal);
    return field.map(({ name, kind }) => ({ value: name, hint: kind }));
  }

  /** Gives the columns with this one added, or null if it cannot be. */
  function add(text) {
    const field = text.trim();
    const isNew = field !== "" && !all.includes(field);
    if (isNew && (!canBeColumn(field) || all.length >= MOST_COLUMNS)) {
      setError(canBeColumn(field) ? `A table has at most ${MOST_COLUMNS} columns.`
        : "Add one field at a time. A name with a comma cannot be a column.");
      return null;
    }
    const next = isNew ? [...chosen, field] : chosen;
    setChosen(next);
    setTyped("");
    setError("");
    return next;
  }

  function apply() {
    const next = add(typed);
    if (next) close(next.join() || "name");
  }

  // Past either end it wraps round, so the button keeps the focus.
  function move(index, by) {
    const place = (index + by + chosen.length) % chosen.length;
    setChosen(chosen.toSpliced(index, 1).toSpliced(place, 0, chosen[index]));
  }

  const footer = html`
    <${Button} kind="ghost" onClick=${() => close("")}>Reset<//>
    <${Button} onClick=${() => close()}>Cancel<//>
    <${Button} type="submit" kind="primary">Apply<//>
  `;
  return html`<${Modal} title="Columns" footer=${footer} onClose=${() => close()} onSubmit=${apply}>
    <ol class="plain-list search-columns">
      <li class="row"><span class="grow">Name</span><span class="hint">Always first</span></li>
      ${chosen.map((field, index) => html`<li key=${field} class="row">
        <span class="grow truncate">${columnLabel(field)}</span>
        <${Button} small kind="ghost" icon="up" label="Move ${field} up"
          onClick=${() => move(index, -1)} />
        <${Button} small kind="ghost" icon="down" label="Move ${field} down"
          onClick=${() => move(index, 1)} />
        <${Button} small kind="ghost" icon="close" label="Remove ${field}"
          onClick=${() => setChosen(chosen.toSpliced(index, 1))} />
      </li>`)}
    </ol>
    <${Field} label="Add a column" hint="Any attribute or fact. Enter adds it." error=${error}>
      ${(control) => html`<${NameBox} ...${control} autofocus value=${typed} suggest=${suggest}
        offers=${(name) => canBeColumn(name) && !all.includes(name)} onInput=${setTyped}
        onPick=${add} onEnter=${(text) => (text.trim() ? add(text) : apply())} />`}
    <//>
  <//>`;
}
