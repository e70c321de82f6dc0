import {
  entries, ExactNumber, fromEntries, parse, plain, REDACTED, same, typeOf, Unfinished,
} from "../lib/json.js";
import { html, useId, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { Button } from "./controls.js";
import { Value, visibleJson } from "./value.js";

const TYPES = { text: "Text", number: "Number", boolean: "Boolean", null: "Null", json: "JSON" };
// A text box would change or hide these, so text that has them is edited as JSON.
const UNTYPABLE = /(?![\n\t])[\p{Cc}\p{Cs}\p{Zl}\p{Zp}]/u;

function draftOf(value) {
  if (value instanceof Unfinished) return { type: value.type, text: value.text, value };
  const type = typeOf(value);
  const needsJson = !(type in TYPES) || (type === "text" && UNTYPABLE.test(value));
  if (needsJson) return { type: "json", text: visibleJson(value, 2), value };
  return { type, text: plain(value), value };
}

/** A fraction is stored as a double, so 1.10 becomes 1.1. */
function asStored(value) {
  const type = typeOf(value);
  if (type === "list") return value.map(asStored);
  if (type === "hash") return fromEntries(entries(value).map(([key, it]) => [key, asStored(it)]));
  if (!(value instanceof ExactNumber) || !/[.e]/i.test(value.text)) return value;
  const number = Number(value);
  if (!Number.isFinite(number) || Object.is(number, -0)) return value;
  return /[.e]/.test(String(number)) ? number : new ExactNumber(`${number}.0`);
}

function valueOf(type, text) {
  if (type === "text") return text;
  if (type === "null") return null;
  if (type === "boolean") return text === "true";
  const noNumber = new Unfinished(type, text, "Enter a number, such as 22 or 1.5");
  try {
    const value = asStored(parse(text));
    return type === "number" && typeOf(value) !== "number" ? noNumber : value;
  } catch (error) {
    return type === "number" ? noNumber : new Unfinished(type, text, error.message);
  }
}

/** The text to go on with under another type. */
function converted({ type: from, text, value }, type) {
  if (value instanceof Unfinished) return text;
  if (from === "number") return text;
  if (type !== "json") return value === null ? "" : plain(value);
  return from === "text" && /^\s*[[{]/.test(text) ? text : visibleJson(value, 2);
}

/**
 * Edits one typed value. `onChange` is called only on an edit, so an untouched value stays
 * identical. While the typing is no value it gets an `Unfinished`, and the form is invalid.
 */
export function ValueInput({ label, value = "", onChange, disabled }) {
  const [typed, setTyped] = useState(null);
  const [id, control] = [useId(), useRef()];
  const draft = typed && same(typed.value, value) ? typed : draftOf(value);
  const error = value instanceof Unfinished ? value.message : "";
  useLayoutEffect(() => control.current?.setCustomValidity(error), [error, draft.type]);

  // Boolean and Null hold no typing, so it is kept for the next type that does.
  function retype(type) {
    const source = draft.kept ?? draft;
    const holdsNone = type === "boolean" || type === "null";
    edit(type, source.type === type ? source.text : converted(source, type), holdsNone ? source : undefined);
  }

  function edit(type, text, kept) {
    const next = { type, text, value: valueOf(type, text), kept };
    setTyped(next);
    onChange(next.value);
  }

  if (value === REDACTED) {
    return html`<div class="row">
      <${Value} value=${value} />
      <${Button} small label="Replace ${label}" disabled=${disabled}
        onClick=${() => edit("text", "")}>Replace<//>
    </div>`;
  }
  const shared = {
    ref: control,
    disabled,
    "aria-label": label,
    "aria-invalid": error ? "true" : undefined,
    "aria-describedby": error ? id : undefined,
    onInput: (event) => edit(draft.type, event.currentTarget.value),
  };
  return html`<div class="value-input">
    <select aria-label="Type of ${label}" value=${draft.type} disabled=${disabled}
      onChange=${({ currentTarget: { value: type } }) => retype(type)}
    >
      ${Object.entries(TYPES).map(([type, name]) => html`<option value=${type}>${name}</option>`)}
    </select>
    <${Control} draft=${draft} shared=${shared} />
    ${error && html`<div id=${id} class="field-error">${error}</div>`}
  </div>`;
}

function Control({ draft: { type, text, value }, shared }) {
  if (type === "null") return html`<span class="hint">Set, but to no value</span>`;
  if (type === "boolean") {
    return html`<select ...${shared} value=${String(value)}>
      <option value="true">true</option>
      <option value="false">false</option>
    </select>`;
  }
  const typing = { value: text, class: "mono", spellcheck: false, autocapitalize: "off" };
  if (type === "number") return html`<input ...${shared} ...${typing} autocomplete="off" />`;
  const rows = Math.min(12, text.split("\n").length);
  return html`<textarea ...${shared} ...${typing} rows=${rows} />`;
}
