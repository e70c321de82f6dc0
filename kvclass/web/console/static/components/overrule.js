// The refusals of a save that its author may overrule, having read them.
import { path } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { remedyOf } from "../lib/remedies.js";
import { session } from "../lib/session.js";
import { Button } from "./controls.js";

/** `onForce` tries the save again with more options. `onSaveFirst` makes another write first. */
export function Overrule({ error, onForce, onSaveFirst }) {
  if (!error?.problem) return null;
  const { code, problem } = error;
  const remedy = remedyOf(problem);
  const first = (write) =>
    html`<${Button} onClick=${() => onSaveFirst(write)}>${write.title}<//>`;
  const controls = [
    remedy && html`<${Button} onClick=${() => onForce(remedy.options)}>${remedy.label}<//>`,
    ...(problem.new_class ?? []).filter((name) => session.mayEditClass(name)).map(createClass).map(first),
    ...(code === "exposed-secret" && session.isAdmin ? problem.attribute : []).map(allowByFacts).map(first),
  ].filter(Boolean);
  return controls.length > 0 && html`<div class="row">${controls}</div>`;
}

const createClass = (name) => ({
  title: `Create the class ${name}`,
  confirmLabel: "Create",
  method: "PUT",
  path: path`/class/${name}`,
  headers: { "If-None-Match": "*" },
  body: {},
});

function allowByFacts(name) {
  return {
    title: `Allow ${name} by facts`,
    confirmLabel: "Allow",
    danger: true,
    method: "PUT",
    path: path`/attribute/${name}`,
    body: { by_facts: true },
    detail: html`<p>Any host can then get its values, by claiming the facts that a rule asks for.</p>`,
  };
}
