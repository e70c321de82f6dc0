// What a dry run says that a write would do to the fleet.
import { formatNumber, plural } from "../lib/format.js";
import { html, useState } from "../lib/preact.js";
import { ValueChange } from "./value.js";

const FIRST_SHOWN = 8;
const GAINS = ["created", "gain_class", "set_attribute"];
const LOSSES = ["deleted", "retired", "lose_class", "lose_attribute"];

export function Effect({ effect }) {
  const { affected, unaffected, difference, more_differences: unsent } = effect;
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? difference : difference.slice(0, FIRST_SHOWN);
  const share = affected ? Math.max(1, (100 * affected) / (affected + unaffected)) : 0;
  return html`<div class="effect">
    <div class="row spread">
      <strong class="effect-count">
        ${affected ? `${plural(affected, "host")} will change` : "No host will change"}
      </strong>
      <span class="muted">${formatNumber(unaffected)} not affected</span>
    </div>
    <div class="meter"><span style=${{ width: `${share}%` }} /></div>
    ${shown.length > 0 && html`<div class="effect-list">
      ${shown.map((group, index) => html`<${Difference} group=${group} open=${index === 0} />`)}
    </div>`}
    ${shown.length < difference.length && html`<button type="button" class="link"
      onClick=${() => setShowsAll(true)}
    >Show ${plural(difference.length - shown.length, "more difference")}</button>`}
    ${showsAll && unsent && html`<p class="hint">
      And ${plural(unsent, "more difference")}, too many to list.
    </p>`}
    ${effect.group && html`<${Groups} groups=${effect.group} unsent=${effect.more_groups ?? 0} />`}
  </div>`;
}

function Groups({ groups, unsent }) {
  const more = groups.slice(FIRST_SHOWN).length + unsent;
  return html`<strong>${plural(groups.length + unsent, "group")} will change</strong>
    <ul aria-label="Groups that change">
      ${groups.slice(0, FIRST_SHOWN).map(({ node_id: name, change, key }) => html`<li>
        <span class="name">${name}</span> is ${change}${change === "changed" && `: ${key.join(", ")}`}
      </li>`)}
      ${more > 0 && html`<li class="muted">and ${formatNumber(more)} more</li>`}
    </ul>`;
}

function Difference({ group: { kind, summary, count, example }, open }) {
  const [tone, sign] = GAINS.includes(kind) ? ["good", "+"]
    : LOSSES.includes(kind) ? ["bad", "−"]
    : ["warn", "~"];
  const unnamed = count - example.length;
  return html`<details open=${open}>
    <summary>
      <span class="badge ${tone}" aria-hidden="true">${sign}</span>
      <span class="grow">${summary}</span>
    </summary>
    <ul>
      ${example.map((item) => html`<li class="row">
        <span class="name">${item.node_id}</span>
        ${("before" in item || "after" in item) &&
          html`<${ValueChange} before=${item.before} after=${item.after} />`}
      </li>`)}
      ${unnamed > 0 && html`<li class="muted">
        ${example.length ? `and ${formatNumber(unnamed)} more` : plural(unnamed, "host")}
      </li>`}
    </ul>
  </details>`;
}
