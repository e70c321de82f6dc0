// Attributes and class parameters: the node's own in editors, then the inherited ones.
import {
  Badge, Button, Card, Combobox, foldClass, html, json, useMemo, useState, Value, ValueInput,
} from "../../shell.js";
import { Adder } from "./adder.js";
import { About, emptyValue, parameterOptions, parametersOf } from "./code.js";
import { GIVEN, rowsOf, sameValue, slot, UNSET } from "./draft.js";
import { InheritedList, Source } from "./inherited-list.js";
import { suggestAttributes } from "./suggestions.js";

// What a text box does not show: space at either end, and characters that look like none.
const UNSEEN = /^\s|\s$|(?![ \n])[\p{Cf}\p{Z}]/u;

export function Attributes({ editor, inherited }) {
  return html`<${Card} title="Attributes">
    <${Values} section="attribute" editor=${editor} inherited=${inherited}>
      <${Adder} noun="attribute" suggest=${suggestAttributes}
        taken=${rowsOf(editor.draft, "attribute").map((row) => row.name)}
        onAdd=${(name) => start(slot("attribute", name), editor, inherited)} />
    <//>
  <//>`;
}

export function Parameters({ editor, inherited, code }) {
  const [typed, setTyped] = useState("");
  const owner = foldClass(typed.trim());
  const isIn = (name) => {
    const key = slot("class", name);
    return (editor.draft.get(key) ?? inherited.slots.get(key)?.value) === GIVEN;
  };
  const named = [...rowsOf(editor.draft, "class"), ...rowsOf(inherited.slots, "class")];
  const classes = [...new Set(named.map((row) => row.name))].filter(isIn);
  const known = rowsOf(inherited.slots, "parameter").filter((row) => row.owner === owner);
  const options = [...parameterOptions(code, owner), ...known.map((row) => row.name)];
  const about = (row) => parametersOf(code, row.owner).get(row.name);
  const add = (name) => owner
    ? start(slot("parameter", owner, name), editor, inherited, emptyValue(about({ owner, name })))
    : "Choose its class first.";
  const note = (row) => !isIn(row.owner) && "Applies only where the class is given.";
  return html`<${Card} title="Class parameters">
    <${Values} section="parameter" editor=${editor} inherited=${inherited} note=${note}
      about=${about}>
      <${Adder} noun="parameter" options=${options} onAdd=${add}>
        <div class="edit-adder-box">
          <${Combobox} label="Class of the new parameter" placeholder="Class" value=${typed}
            options=${classes} onInput=${setTyped} onEnter=${() => editor.focus("parameter")} />
        </div>
      <//>
    <//>
  <//>`;
}

/** Opens an editor for the slot. A value that is there stays, and an inherited one is the start. */
function start(key, { draft, set, focus }, inherited, empty = "") {
  if (!draft.has(key) || draft.get(key) === UNSET) {
    const { value = empty } = inherited.slots.get(key) ?? {};
    set(key, value === json.REDACTED ? empty : value);
  }
  focus(key);
}

function Values({ section, editor, inherited, note, about, children }) {
  const own = rowsOf(editor.draft, section);
  const handedDown = rowsOf(inherited.slots, section).filter((row) => !editor.draft.has(row.key));

  function unset(key) {
    editor.set(key, UNSET);
    editor.focus(key);
  }

  return html`<div class="stack">
    ${own.length > 0 && html`<ul class="edit-values plain-list">
      ${own.map((row) => html`<${OwnValue} key=${row.key} row=${row} section=${section}
        editor=${editor} under=${inherited.slots.get(row.key)} note=${note?.(row)}
        about=${about?.(row)} />`)}
    </ul>`}
    ${children}
    <${InheritedList} noun="${section}s" rows=${handedDown}>${({ key, label, value }) => html`
      <span class="edit-key"><span class="name">${label}</span> <${Source} of=${value} /></span>
      <span class="grow truncate"><${Value} value=${value.value} inline /></span>
      <${Button} small label="Override ${label}" onClick=${() => start(key, editor, inherited)}>
        Override
      <//>
      ${section === "attribute" &&
        html`<${Button} small label="Unset ${label}" onClick=${() => unset(key)}>Unset<//>`}
    `}<//>
  </div>`;
}

// A key press draws only its own row again.
function OwnValue(props) {
  const { row, under, note, about, editor } = props;
  return useMemo(() => html`<${Row} ...${props} />`, [row.value, under, note, about, editor.base]);
}

function Row({ row: { key, label, value }, section, editor, under, note, about }) {
  const isUnset = value === UNSET;
  const isMerged = !isUnset && under?.merged !== undefined;
  const verb = isUnset ? "unsets" : isMerged ? "is merged with" : "overrides";

  function remove() {
    editor.set(key, undefined);
    editor.focus(section);
  }

  return html`<li data-focus=${key}>
    <div class="edit-key">
      <span class="name">${label}</span>${" "}
      ${!sameValue(value, editor.base.get(key)) &&
        html`<${Badge} tone="accent">${editor.base.has(key) ? "edited" : "new"}<//>`}
    </div>
    <div class="edit-value">
      ${isUnset
        ? html`<div class="edit-unset"><${Badge} tone="bad">unset<//></div>`
        : html`<${ValueInput} label=${label} value=${value}
          onChange=${(next) => editor.set(key, next)} />`}
      ${typeof value === "string" && UNSEEN.test(value) &&
        html`<div class="hint truncate">Exactly <${Value} value=${value} inline /></div>`}
      ${under && html`<div class="hint truncate">
        This ${verb} <${Value} value=${under.value} inline /> <${Source} of=${under} />
      </div>`}
      ${isMerged && html`<div class="hint truncate">
        The result is <${Value} value=${under.merged} inline />
      </div>`}
      ${about && html`<${About} parameter=${about} />`}
      ${note && html`<div class="hint">${note}</div>`}
    </div>
    <${Button} kind="ghost" icon=${isUnset || under ? "undo" : "close"} onClick=${remove}
      label=${isUnset || under ? `Inherit ${label} again` : `Remove ${section} ${label}`} />
  </li>`;
}
