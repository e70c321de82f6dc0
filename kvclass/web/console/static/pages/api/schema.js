// A JSON Schema as a tree of fields, which opens a level at a time.
import { html, useState } from "../../shell.js";
import { referenceName, resolve } from "./reference.js";

/** With references followed, and the parts of an allOf joined. */
function flattened(spec, given) {
  const { allOf = [], ...own } = resolve(spec, given);
  return allOf.map((part) => flattened(spec, part)).reduce((whole, part) => ({
    ...part,
    ...whole,
    properties: { ...whole.properties, ...part.properties },
    required: [...(whole.required ?? []), ...(part.required ?? [])],
  }), own);
}

export function typeText(spec, given) {
  const schema = flattened(spec, given);
  const values = "const" in schema ? [schema.const] : schema.enum;
  const choices = schema.anyOf ?? schema.oneOf;
  if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
  if (choices) return [...new Set(choices.map((choice) => typeText(spec, choice)))].join(" | ");
  if (schema.items) return `[${typeText(spec, schema.items)}]`;
  if (schema.properties) return referenceName(given) ?? "object";
  return schema.format === "binary" ? "file" : [schema.type ?? "any"].flat().join(" | ");
}

/** The objects with known fields that a value of this schema may be or list. */
function shapesOf(spec, given) {
  const schema = flattened(spec, given);
  const inner = schema.anyOf ?? schema.oneOf ?? (schema.items && [schema.items]);
  if (inner) return inner.flatMap((each) => shapesOf(spec, each));
  return schema.properties ? [{ ...schema, name: referenceName(given) }] : [];
}

export function Schema({ spec, schema, name, isRequired, startsOpen = false }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const shapes = shapesOf(spec, schema);
  const { description } = resolve(spec, schema);
  const heading = html`
    ${name && html`<code class="name">${name}</code> `}
    <code class="api-type">${typeText(spec, schema)}</code>
    ${isRequired && html` <span class="hint">required</span>`}
    ${description && html` <span class="muted small">${description}</span>`}
  `;
  if (!shapes.length) return html`<div>${heading}</div>`;
  return html`<details open=${isOpen} onToggle=${(event) => setOpen(event.currentTarget.open)}>
    <summary>${heading}</summary>
    ${isOpen && shapes.map((shape, index) => html`<div class="api-fields">
      ${shapes.length > 1 && html`<div class="hint">${index ? "Or" : "Either"} ${shape.name}</div>`}
      ${Object.entries(shape.properties).map(([key, field]) => html`<${Schema} spec=${spec}
        schema=${field} name=${key} isRequired=${shape.required?.includes(key)} />`)}
    </div>`)}
  </details>`;
}
