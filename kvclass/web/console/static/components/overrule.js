// The refusals of a save that its author may overrule, having read them.
import { path } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { session } from "../lib/session.js";
import { Button } from "./controls.js";

/** `onForce` tries the save again with more options. `onSaveFirst` makes another write first. */
export function Overrule({ error, onForce, onSaveFirst }) {
  const retry = (options, text) =>
    html`<div class="row"><${Button} onClick=${() => onForce(options)}>${text}<//></div>`;
  if (error?.code === "breaks-code") return retry({ unchecked: true }, "Go on unchecked");
  if (!session.isAdmin) return null;
  if (error?.code === "unsent-fact") return retry({ force: true }, "The fact's name is right");
  if (error?.problem?.stored_query) return retry({ force: true }, "Rename anyway");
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
