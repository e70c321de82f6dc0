import { heardAt, useStatus } from "../lib/live.js";
import { html } from "../lib/preact.js";
import { session } from "../lib/session.js";
import { Notice, Time } from "./layout.js";

const OUTAGES = {
  away: ["The store is away", "Hosts get their last known answers. Nothing can be saved for now."],
  loading: ["The gateway is loading the fleet", "Pages may be slow or behind for a moment."],
  unreachable: ["The gateway does not answer", "Trying again…"],
};
const BEHIND = ["Parts of this page are old", "They could not be loaded again. Still trying…"];

export function Banners() {
  const { store, writesFail, freeze, oldLoads } = useStatus();
  const [title, advice] = OUTAGES[store] ?? (oldLoads ? BEHIND : []);
  const since = OUTAGES[store] && heardAt();
  return html`<div class="banners ${title ? "outage" : ""}">
    ${title && html`<${Notice} tone="bad" title=${title}>
      ${since && html`What you see is old: it was last checked <${Time} value=${since} absolute />${". "}`}
      ${advice}
    <//>`}
    ${writesFail && html`<${Notice} tone="bad" title="Writes fail">${writesFail}.<//>`}
    ${freeze && html`<${Notice} tone="warn" icon="lock" title="The fleet is frozen">
      ${freeze.comment && html`<q>${freeze.comment}</q> · `}
      ${freeze.actor && `${freeze.actor}, `}<${Time} value=${freeze.since} />${". "}
      ${session.isAdmin ? "Only admins can save, and rules move no host." : "Only admins can save."}
    <//>`}
  </div>`;
}
