// Why a node lacks a class or an attribute.
import {
  api, Button, Card, formatNumber, html, Loaded, NodeLink, path, plural, useLoad, useState,
} from "../../shell.js";
import { Rule } from "./rules.js";

const NOUNS = {
  class_parameter: "parameter", class: "class", attribute: "attribute", environment: "environment",
};

export function Absent({ node: { id, at, revision }, name }) {
  const [isAsked, setAsked] = useState(false);
  const state = useLoad(
    (signal) => api.get(path`/node/${id}/explain`, { key: name, at: at && revision }, signal),
    [revision],
    { enabled: isAsked },
  );
  if (!isAsked) {
    return html`<p class="node-ask">
      <${Button} icon="info" onClick=${() => setAsked(true)}>Why does it lack “${name}”?<//>
    </p>`;
  }
  const answers = (found) => Object.keys(NOUNS).flatMap((field) => [found[field] ?? []].flat()
    .filter((item) => item.elsewhere)
    .map((item) => html`<${Answer} item=${item} field=${field} at=${at} />`));
  return html`<${Card} title="Why it lacks ${name}"><div class="stack">
    <p>Neither ${id} nor an ancestor declares anything spelled exactly so.</p>
    <${Loaded} state=${state} lines=${2}>${answers}<//>
  </div><//>`;
}

function Answer({ item: { name, elsewhere: { group, groups, hosts }, unmatched }, field, at }) {
  const noun = NOUNS[field];
  if (!groups && !hosts) return html`<p class="muted">No node declares the ${noun} ${name}.</p>`;
  return html`
    ${groups > 0 && html`<div class="chips">
      <span>Groups that give the ${noun}:</span>
      ${group.map((name) => html`<${NodeLink} chip name=${name} query=${{ at }} />`)}
      ${groups > group.length && html`<span>and ${formatNumber(groups - group.length)} more</span>`}
    </div>`}
    ${hosts > 0 && html`<p>The ${noun} is declared by ${plural(hosts, "other host")}.</p>`}
    ${unmatched?.rule.map((rule) => html`<${Rule} rule=${rule} at=${at} />`)}
    ${unmatched?.rules > unmatched?.rule.length && html`<p class="muted">
      These are the first ${unmatched.rule.length} of ${plural(unmatched.rules, "rule")}.
    </p>`}
  `;
}
