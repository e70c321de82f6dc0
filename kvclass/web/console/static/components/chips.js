import { to } from "../lib/links.js";
import { nodeName } from "../lib/names.js";
import { html } from "../lib/preact.js";
import { session } from "../lib/session.js";
import { Icon } from "./icon.js";

export const Badge = ({ tone = "", children }) =>
  html`<span class="badge ${tone}">${children}</span>`;

export function Chip({ href, tone = "", icon, title, onRemove, removeLabel, children }) {
  return html`<span class="chip ${tone}" title=${title}>
    ${icon && html`<${Icon} name=${icon} />`}
    ${href ? html`<a href=${href}>${children}</a>` : html`<span>${children}</span>`}
    ${onRemove && html`<button type="button" aria-label=${removeLabel} onClick=${onRemove}>
      <${Icon} name="close" />
    </button>`}
  </span>`;
}

function Name({ name, href, chip, ...rest }) {
  if (chip) return html`<${Chip} href=${href} removeLabel="Remove ${name}" ...${rest}>${name}<//>`;
  return html`<${href ? "a" : "span"} class="name" href=${href}>${name}<//>`;
}

/** Takes a name or a node URI. Plain text for someone who may not open it. */
export function NodeLink({ name: reference, query, ...rest }) {
  const name = nodeName(reference);
  const href = session.mayReadNode(name) ? to.node(name, query) : undefined;
  return html`<${Name} name=${name} href=${href} ...${rest} />`;
}

/** Who made a revision: a job leads to its page, and anyone else to `href`, if there is one. */
export function Actor({ name, href }) {
  const job = session.reads && name.match(/^job:(.+)/)?.[1];
  const target = job ? to.job(job) : href;
  return target ? html`<a href=${target}>${name}</a>` : name;
}

export function ClassLink({ name, query, ...rest }) {
  const href = session.mayReadClass(name) ? to.class(name, query) : undefined;
  return html`<${Name} name=${name} href=${href} ...${rest} />`;
}
