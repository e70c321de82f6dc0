import {
  api, ask, Button, Card, Chip, html, Loaded, path, sentence, Table, Time, toast, useLoad, Warnings,
} from "../../shell.js";

/** Shown once someone has signed in through the provider. */
export function People() {
  const people = useLoad((signal) => api.get("/person", {}, signal), [], { every: 5000 });
  if (!people.error && !people.data?.length) return null;
  return html`<${Card} flush title="People">
    <${Loaded} state=${people}>${(rows) => html`<${Table} label="People" wraps rows=${rows}
      columns=${columns(people.reload)} rowKey=${(person) => person.name} />`}<//>
  <//>`;
}

const columns = (reload) => [
  { label: "Name", cell: ({ name }) => html`<span class="name">${name}</span>` },
  {
    label: "Scopes",
    cell: ({ scope }) => html`<div class="chips">${scope.map((s) => html`<${Chip}>${s}<//>`)}</div>`,
  },
  { label: "Last sign-in", class: "wide-only", cell: (p) => html`<${Time} value=${p.signed_in} />` },
  { label: "Sessions", class: "wide-only", cell: ({ sessions }) => String(sessions) },
  {
    label: "Actions",
    hideLabel: true,
    class: "number",
    cell: ({ name, scope }) => scope.length > 0 && html`<${Button} small label="Revoke ${name}"
      onClick=${() => revoke(name, reload)}>Revoke<//>`,
  },
];

async function revoke(name, reload) {
  try {
    const route = path`/person/${name}`;
    const { warnings } = await api.request("DELETE", route, { query: { dry_run: true } });
    const message = html`<div class="stack">
      <p>Their sessions end at once. They can sign in again unless the provider refuses them.</p>
      <${Warnings} warnings=${warnings} />
    </div>`;
    const question = { title: `Revoke ${name}?`, message, confirmLabel: "Revoke", danger: true };
    if (await ask(question)) await api.request("DELETE", route);
  } catch (error) {
    toast(sentence(error.message), { tone: "bad" });
  }
  reload();
}
