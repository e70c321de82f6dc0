// The refusals of a save that an admin may overrule, having read them.
import { path } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { session } from "../lib/session.js";
import { Button } from "./controls.js";

/** `onForce` tries the save again with `force`. `onSaveFirst` makes another write before that. */
export function Overrule({ error, onForce, onSaveFirst }) {
  if (!session.isAdmin) return null;
  if (error?.code === "unsent-fact") {
    return html`<div class="row"><${Button} onClick=${onForce}>The fact's name is right<//></div>`;
  }
  if (error?.code !== "exposed-secret") return null;
  return html`<div class="row">
    ${error.problem.attribute.map((name) => html`
      <${Button} onClick=${() => onSaveFirst(allowByFacts(name))}>Allow ${name} by facts<//>
    `)}
  </div>`;
}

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
