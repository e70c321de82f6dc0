import {
  api, ask, Badge, Button, Card, Chip, Empty, formatNumber, html, Loaded, Notice, PageHeader,
  sentence, session, signOut, Table, Time, to, toast, useLoad, useState, Warnings,
} from "../../shell.js";
import { createToken } from "./create.js";
import { Freeze } from "./freeze.js";
import { People } from "./people.js";
import { rotateToken } from "./rotate.js";

// A fleet may have a token for each host.
const PAGE = 100;
const FIRST_SCOPES = 6;

export default function Tokens({ query: { after } }) {
  const load = (signal) => api.read("/token", { limit: PAGE, after }, signal);
  const tokens = useLoad(load, [after], { every: 5000 });
  const create = () => createToken(tokens.reload);
  const empty = html`<${Empty} icon="key" title=${after ? "No more tokens" : "No tokens yet"}>
    A token gives a person or a tool only its own part of the fleet.
  <//>`;

  return html`
    <${PageHeader} title="Tokens" subtitle="Who may read and change the fleet.">
      <${Button} kind="primary" icon="plus" onClick=${create}>New token<//>
    <//>
    ${session.open && html`<${Notice} tone="warn" title="This gateway is open">
      Until the first token closes it, whoever it lets in is an admin, as you are.
    <//>`}
    <${Card} flush class="tokens-list">
      <${Loaded} state=${tokens}>${({ data }) => html`<${Table} label="Tokens" rows=${data}
        columns=${columns(tokens.reload)} rowKey=${(token) => token.name} empty=${empty} />`}<//>
    <//>
    ${(after || tokens.data?.next) && html`<nav class="row spread" aria-label="Pages">
      ${after ? html`<${Button} href=${to.tokens()}>First page<//>` : html`<span />`}
      ${tokens.data?.next &&
        html`<${Button} href=${to.tokens({ after: tokens.data.next.after })}>Next page<//>`}
    </nav>`}
    <${People} />
    <${Freeze} />
  `;
}

const isOwn = (name) => name === session.name;
const muted = (text) => html`<span class="muted">${text}</span>`;

const columns = (reload) => [
  {
    label: "Name",
    cell: ({ name, expires, overlap_ends: ends }) => html`<span class="name">${name}</span>${" "}
      ${isOwn(name) && html`<${Badge} tone="accent">you<//>`}
      ${ends && html`<div class="hint">Old secret ends <${Time} value=${ends} /></div>`}
      ${expires && html`<div class="tokens-expiry hint"><${Expiry} expires=${expires} /></div>`}`,
  },
  { label: "Scopes", cell: ({ scope }) => html`<${Scopes} scopes=${scope} />` },
  { label: "Expires", class: "wide-only", cell: Expiry },
  {
    label: "Hosts per write",
    class: "wide-only",
    cell: ({ max_affected: most }) => (most === null ? muted("Any") : formatNumber(most)),
  },
  {
    label: "Created",
    class: "wide-only",
    cell: ({ created, created_by: by }) =>
      muted(html`<${Time} value=${created} />${by && ` by ${by}`}`),
  },
  {
    label: "Last used",
    class: "wide-only",
    cell: ({ last_used: used }) => (used ? html`<${Time} value=${used} />` : muted("Not seen")),
  },
  {
    label: "Actions",
    hideLabel: true,
    class: "number",
    cell: (token) => html`<div class="tokens-actions">
      <${Button} small label="Rotate ${token.name}"
        onClick=${() => rotateToken(token, reload)}>Rotate<//>
      <${Button} small label="Revoke ${token.name}"
        onClick=${() => revoke(token.name, reload)}>Revoke<//>
    </div>`,
  },
];

function Expiry({ expires }) {
  if (!expires) return muted("Never");
  if (new Date(expires) < Date.now()) return html`<${Badge} tone="bad">Expired<//>`;
  return html`<${Time} value=${expires} />`;
}

function Scopes({ scopes }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? scopes : scopes.slice(0, FIRST_SCOPES);
  return html`<div class="chips">
    ${shown.map((scope) => html`<${Chip} tone=${scope === "admin" ? "warn" : ""}>${scope}<//>`)}
    ${shown.length < scopes.length && html`<button type="button" class="link small"
      onClick=${() => setShowsAll(true)}>Show ${scopes.length - shown.length} more</button>`}
  </div>`;
}

async function revoke(name, reload) {
  try {
    // In the query, because a browser cannot put the name ".." in a path.
    const send = (options) => api.request("DELETE", "/token", { query: { name, ...options } });
    const { warnings } = await send({ dry_run: true });
    const own = isOwn(name) ? ["You are signed in with this token, and will be signed out."] : [];
    const message = html`<div class="stack">
      <p>Whatever uses it is refused at once, on every gateway. This cannot be undone.</p>
      <${Warnings} warnings=${[...own, ...warnings.map(sentence)]} />
    </div>`;
    const question = { title: `Revoke ${name}?`, message, confirmLabel: "Revoke", danger: true };
    if (!(await ask(question))) return;
    await send();
    if (isOwn(name)) await signOut();
    else toast(`Revoked ${name}.`);
  } catch (error) {
    toast(sentence(error.message), { tone: "bad" });
  }
  if (session.isAdmin) reload();
}
