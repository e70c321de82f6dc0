// What a dry run says that a write would do to the fleet.
import { formatNumber, plural } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html, useState } from "../lib/preact.js";
import { ErrorState } from "./states.js";
import { ValueChange } from "./value.js";

const FIRST_SHOWN = 8;
const HOSTS_AT_ONCE = 200;
const GAINS = ["created", "gain_class", "set_attribute"];
const LOSSES = ["deleted", "retired", "lose_class", "lose_attribute"];

/** `listHosts(most, signal)` gives the differences again, each with that many of its hosts. */
export function Effect({ effect, listHosts, tense = "will change" }) {
  const { affected, unaffected, difference, more_differences: unsent } = effect;
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? difference : difference.slice(0, FIRST_SHOWN);
  const share = affected ? Math.max(1, (100 * affected) / (affected + unaffected)) : 0;
  return html`<div class="effect">
    <div class="row spread">
      <strong class="effect-count">
        ${affected ? plural(affected, "host") : "No host"} ${tense}
      </strong>
      <span class="muted">${formatNumber(unaffected)} not affected</span>
    </div>
    <div class="meter"><span style=${{ width: `${share}%` }} /></div>
    ${shown.length > 0 && html`<div class="effect-list">
      ${shown.map((group, index) => html`<${Difference} group=${group} open=${index === 0}
        listHosts=${listHosts} />`)}
    </div>`}
    ${shown.length < difference.length && html`<button type="button" class="link"
      onClick=${() => setShowsAll(true)}
    >Show ${plural(difference.length - shown.length, "more difference")}</button>`}
    ${showsAll && unsent && html`<p class="hint">
      And ${plural(unsent, "more difference")}, too many to list.
    </p>`}
    ${effect.group && html`<${Groups} groups=${effect.group} unsent=${effect.more_groups ?? 0}
      tense=${tense} />`}
  </div>`;
}

function Groups({ groups, unsent, tense }) {
  const [most, setMost] = useState(FIRST_SHOWN);
  const more = groups.slice(most).length + unsent;
  return html`<strong>${plural(groups.length + unsent, "group")} ${tense}</strong>
    <ul aria-label="Groups that change">
      ${groups.slice(0, most).map(({ node_id: name, change, key }) => html`<li>
        <span class="name">${name}</span> is ${change}${change === "changed" && `: ${key.join(", ")}`}
      </li>`)}
      ${more > 0 && html`<li class="muted">
        <${More} count=${more} onClick=${more > unsent && (() => setMost(Infinity))} />
      </li>`}
    </ul>`;
}

function More({ count, onClick }) {
  const text = `and ${formatNumber(count)} more`;
  return onClick ? html`<button type="button" class="link" onClick=${onClick}>${text}</button>` : text;
}

const subjectOf = ({ kind, name, parameter }) => JSON.stringify([kind, name, parameter]);

function Difference({ group, open, listHosts }) {
  const { kind, summary, count } = group;
  const [most, setMost] = useState(0);
  const [filter, setFilter] = useState("");
  async function load(signal) {
    const listed = await listHosts(count, signal);
    return listed.find((other) => subjectOf(other) === subjectOf(group))?.example ?? [];
  }
  const all = useLoad(load, [count], { enabled: most > 0 });
  const known = all.data ?? group.example;
  const matching = known.filter((item) => item.node_id.includes(filter.trim().toLowerCase()));
  const example = all.data ? matching.slice(0, most) : matching;
  const mayList = listHosts && (!all.data || example.length < matching.length);
  const showMore = mayList && (() => setMost(most + HOSTS_AT_ONCE));
  const [tone, sign] = GAINS.includes(kind) ? ["good", "+"]
    : LOSSES.includes(kind) ? ["bad", "−"]
    : ["warn", "~"];
  const unnamed = (filter ? matching.length : count) - example.length;
  return html`<details open=${open}>
    <summary>
      <span class="badge ${tone}" aria-hidden="true">${sign}</span>
      <span class="grow">${summary}</span>
    </summary>
    <ul>
      ${known.length > FIRST_SHOWN && html`<li><input type="search" placeholder="Find a host"
        aria-label="Find a host" value=${filter} onInput=${({ target }) => setFilter(target.value)}
        onKeyDown=${(event) => event.key === "Enter" && event.preventDefault()} /></li>`}
      ${filter && !matching.length && html`<li class="muted">No such host is listed here.</li>`}
      ${example.map((item) => html`<li class="row">
        <span class="name">${item.node_id}</span>
        ${("before" in item || "after" in item) &&
          html`<${ValueChange} before=${item.before} after=${item.after} />`}
      </li>`)}
      ${unnamed > 0 && html`<li class="muted">
        ${all.loading ? "Listing…"
          : example.length ? html`<${More} count=${unnamed} onClick=${showMore} />`
          : plural(unnamed, "host")}
      </li>`}
      ${all.error && html`<li><${ErrorState} error=${all.error} retry=${all.reload} /></li>`}
    </ul>
  </details>`;
}
