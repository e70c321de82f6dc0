import { api, formatNumber, html, Icon, to } from "../../shell.js";
import { EXCEPTIONS } from "./exceptions.js";
import { totalOf, useFresh } from "./fresh.js";

function Figure({ label, note, href, count, error, warns }) {
  const needsLook = warns && count > 0;
  return html`<li><a class="card dash-figure" href=${href} title=${error?.message}>
    <span class="eyebrow">${label}${needsLook && html`<${Icon} name="alert" />`}</span>
    <strong class=${needsLook ? "warn" : undefined}>
      ${count === undefined ? "–" : formatNumber(count)}
    </strong>
    <span class=${error ? "field-error" : "hint"}>${error ? "could not be counted" : note}</span>
  </a></li>`;
}

export function Matching({ q, ...rest }) {
  const load = (signal) => api.get("/search", { q, view: "count" }, signal);
  const { data, error } = useFresh(load, []);
  return html`<${Figure} href=${to.search(q)} count=${data?.count} error=${error} ...${rest} />`;
}

export function Figures({ hosts, groups, exceptions }) {
  const countClasses = async (signal) => totalOf(await api.read("/class", { limit: 1 }, signal));
  const classes = useFresh(countClasses, []);
  return html`<ul class="dash-figures plain-list" aria-label="The fleet in figures">
    <${Figure} label="Hosts" note="in the fleet" href=${to.search("name:*")} count=${hosts} />
    <${Figure} label="Groups" note="to inherit from" count=${groups}
      href=${to.search("name:*", { kind: "group" })} />
    <${Figure} label="Classes" note="known to the store" href=${to.classes()}
      count=${classes.data} error=${classes.error} />
    <${Matching} label="Unclassified" note="only sent facts" q="is:unclassified" warns />
    <${Matching} label="Silent" note="no facts for a day" q="seen:>1d" warns />
    <${Figure} label="Exceptions" note="unlike their groups" href=${EXCEPTIONS}
      count=${exceptions.data?.hosts} error=${exceptions.error} />
  </ul>`;
}
