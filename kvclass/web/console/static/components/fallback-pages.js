// Pages for an address that leads nowhere, or nowhere that the token may go.
import { api } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { to } from "../lib/links.js";
import { html, useState } from "../lib/preact.js";
import { session } from "../lib/session.js";
import { NodeLink } from "./chips.js";
import { Button } from "./controls.js";
import { Card, PageHeader } from "./layout.js";
import { Empty, Loaded } from "./states.js";

const PAGE_SIZE = 200;

const home = () => html`<${Button} href="#/">Go to the start page<//>`;

export const NotFound = () => html`
  <${PageHeader} title="Page not found" />
  <${Card}>
    <${Empty} icon="search" title="There is no page at this address" action=${home()}>
      The link may be mistyped, or cut short.
    <//>
  <//>
`;

export const NotAllowed = () => html`
  <${PageHeader} title="Not allowed" />
  <${Card}>
    <${Empty} icon="lock" title="Your token does not allow this page" action=${home()}>
      Its scopes are <code>${session.scopes.join(", ")}</code>. An admin can give you another.
    <//>
  <//>
`;

/** The start page of a token that may not see the dashboard. */
export function NarrowHome() {
  const hasNodes = session.nodeGlobs.length + session.hosts.length > 0;
  const approves = session.scopes.includes("approve");
  return html`
    <${PageHeader} title="Home" subtitle="Your scopes: ${session.scopes.join(", ")}" />
    ${approves && html`<${Card}>
      <${Empty} icon="stages" title="You approve other people's changes"
        action=${html`<${Button} kind="primary" href=${to.changes()}>See what waits for you<//>`} />
    <//>`}
    ${hasNodes ? html`<${OwnNodes} />` : !approves && html`<${Card}>
      <${Empty} icon="key" title="This token is meant for a program">
        To browse the fleet, sign in with a token that has the scope <code>read</code>.
      <//>
    <//>`}
  `;
}

function OwnNodes() {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const load = async (signal) =>
    session.nodeGlobs.length
      ? api.read("/node", { view: "names", limit }, signal)
      : { data: session.hosts };
  const nodes = useLoad(load, [limit], { live: true });
  return html`<${Card} title="Your nodes">
    <${Loaded} state=${nodes}>${({ data: names, next }) => html`<div class="chips">
      ${!names.length && html`<span class="muted">No node matches your scopes yet.</span>`}
      ${names.filter(session.mayReadNode).map((name) => html`<${NodeLink} chip name=${name} />`)}
      ${next && html`<${Button} small onClick=${() => setLimit(limit * 2)}>Show more<//>`}
    </div>`}<//>
  <//>`;
}
