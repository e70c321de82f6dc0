import { Card, Combobox, Field, html, Segmented, useState, useSuggestions } from "../../shell.js";
import { slot } from "./draft.js";
import { suggestEnvironments } from "./suggestions.js";

const KINDS = [{ value: "host", label: "Host" }, { value: "group", label: "Group" }];
const [KIND, DESCRIPTION, ENVIRONMENT] = ["kind", "description", "environment"].map((k) => slot(k));

/** Children come first: a new node's name. */
export function Basics({ editor: { draft, set }, inherited, children }) {
  const environment = draft.get(ENVIRONMENT) ?? "";
  const [isActive, setActive] = useState(false);
  const environments = useSuggestions(suggestEnvironments, environment, isActive);
  const handedDown = inherited.slots.get(ENVIRONMENT)?.value;
  return html`<${Card} title="Basics"><div class="stack">
    ${children}
    <div class="edit-pair">
      <div class="field">
        <span class="edit-label" aria-hidden="true">Kind</span>
        <${Segmented} label="Kind" options=${KINDS} value=${draft.get(KIND)}
          onChange=${(kind) => set(KIND, kind)} />
      </div>
      <${Field} label="Environment" hint="Puppet's environment. Leave it empty to inherit.">
        ${(control) => html`<${Combobox} ...${control} value=${environment} options=${environments}
          placeholder=${handedDown ? `${handedDown} (inherited)` : ""}
          onFocus=${() => setActive(true)}
          onInput=${(text) => set(ENVIRONMENT, text || undefined)} />`}
      <//>
    </div>
    <${Field} label="Description">
      ${(control) => html`<textarea ...${control} rows="2" value=${draft.get(DESCRIPTION) ?? ""}
        onInput=${(event) => set(DESCRIPTION, event.currentTarget.value || undefined)} />`}
    <//>
    ${draft.has(slot("meta")) &&
      html`<p class="hint">Tools keep <code>meta</code> on this node. It stays as it is.</p>`}
  </div><//>`;
}
