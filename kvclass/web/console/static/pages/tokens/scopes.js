import { Button, html, NameInput } from "../../shell.js";

// A test holds these to FORMS in kvclass/access/scopes.py.
const KINDS = {
  read: { label: "Read everything", may: "Reads all but tokens, backups and sensitive values." },
  plan: { label: "Preview changes", may: "Reads as above, and previews any change. Stores nothing." },
  approve: { label: "Approve changes", may: "Reviews, approves and steers other people's changes." },
  class: {
    label: "Manage classes",
    may: "Decides which hosts are in these classes. * matches any text.",
    of: "class",
    example: "app::billing::*",
  },
  node: {
    label: "Manage nodes",
    may: "Creates, edits and deletes these nodes. * matches any text.",
    of: "node",
    example: "billing-*",
  },
  source: {
    label: "Import from a source",
    may: "Imports as this source, and obeys the freeze.",
    of: "source",
    example: "git",
  },
  provision: {
    label: "Create hosts",
    may: "Creates new hosts under these groups, and reads nothing. * matches any text.",
    of: "node",
    example: "role_*",
  },
  enc: { label: "Puppet server", may: "Looks up any host, and sends its facts." },
  host: {
    label: "One host",
    may: "Sends this host's facts, and reads its classification.",
    of: "host",
    example: "web1.example.com",
  },
  "self-class": {
    label: "A host's own classes",
    may: "Changes these classes on its own host. Needs the scope One host too.",
    of: "class",
    example: "role::*",
  },
  worker: {
    label: "Worker",
    may: "Runs the jobs of remote queues, and sets their outputs on those jobs' hosts.",
  },
  queue: {
    label: "Worker of some queues",
    may: "Runs the jobs of these remote queues, and sets their outputs on those jobs' hosts.",
    prefix: "worker",
    of: "queue",
    example: "dns",
  },
  admin: { label: "Admin", may: "Does everything, which makes its holder root on every host." },
};

export const newScope = (kind = "read") => ({ key: Symbol("scope"), kind, name: "" });

/** Names with commas between make one scope each. */
export function scopeTexts({ kind, name }) {
  if (!KINDS[kind].of) return [kind];
  const names = name.split(",").map((each) => each.trim()).filter(Boolean);
  return (names.length ? names : [""]).map((each) => `${KINDS[kind].prefix ?? kind}:${each}`);
}

export function ScopeBuilder({ scopes, onChange }) {
  const replace = (old, changes) =>
    onChange(scopes.map((scope) => (scope === old ? { ...old, ...changes } : scope)));
  const remove = (old) => onChange(scopes.filter((scope) => scope !== old));
  return html`<fieldset>
    <legend>What it may do</legend>
    <div class="stack tight">
      ${scopes.map((scope, index) => html`<${Scope} key=${scope.key} scope=${scope}
        label="scope ${index + 1}" onChange=${(changes) => replace(scope, changes)}
        onRemove=${scopes.length > 1 && (() => remove(scope))} />`)}
      <div><${Button} small icon="plus" onClick=${() => onChange([...scopes, newScope("class")])}>
        Add a scope
      <//></div>
    </div>
  </fieldset>`;
}

function Scope({ scope, label, onChange, onRemove }) {
  const { may, of, example } = KINDS[scope.kind];
  const isSuggested = ["class", "node", "host"].includes(of);
  return html`<div class="tokens-scope">
    <div class="row">
      <select aria-label="Kind of ${label}" value=${scope.kind}
        onChange=${(event) => onChange({ kind: event.currentTarget.value })}
      >
        ${Object.entries(KINDS).map(([kind, each]) =>
          html`<option value=${kind}>${each.label}</option>`)}
      </select>
      ${of && !isSuggested && html`<input type="text" aria-label="Name in ${label}" required
        placeholder=${example} value=${scope.name}
        onInput=${(event) => onChange({ name: event.currentTarget.value })} />`}
      ${isSuggested && html`<${NameInput} of=${of} label="Names in ${label}" required
        placeholder=${example} value=${scope.name} onInput=${(name) => onChange({ name })} />`}
      ${onRemove &&
        html`<${Button} kind="ghost" icon="close" label="Remove ${label}" onClick=${onRemove} />`}
    </div>
    <div class="hint"><code>${scopeTexts(scope).join(" ")}</code> ${may}</div>
  </div>`;
}
