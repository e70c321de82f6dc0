import { Card, html } from "../../shell.js";

const EXAMPLES = [
  ["web1", "A word in a name, class or value"],
  ["site:ams", "An attribute's whole value"],
  ["site:ams,fra", "Any of these values"],
  ["-site:ams", "A minus means not; there is no !="],
  ['owner:"Site Ops"', "Quote spaces and paths"],
  ["class:role::web*", "In a class; * is any text"],
  ["under:base", "Anywhere below a group"],
  ["ssh_port:>22", "Also >=, < and <="],
  ["fact.kernelversion:>=v5.10", "With a v, compare as versions"],
  ["fact.ipaddress:10.0.0.0/8", "An address in this network"],
  ["name:/^db\\d+/", "A regular expression"],
  ["has:ticket", "The attribute is set"],
  ["fact.os.family:Debian", "A fact that the host sent"],
  ["seen:>1d", "Silent for over a day"],
  ["is:failing", "Its last run failed"],
  ["is:behind", "Has yet to apply its classification"],
  ["last_run.age:>2h", "No run for over two hours"],
  ["is:unclassified", "Has only sent facts"],
  ["-(site:ams OR site:fra)", "Neither; write AND, OR and NOT in capitals"],
];

export function Help({ onTry }) {
  return html`<${Card} title="Query syntax"
    subtitle="Terms side by side must all hold. Case counts in fields and their values."
  >
    <dl class="grid search-help">
      ${EXAMPLES.map(([example, meaning]) => html`<div>
        <dt><button type="button" class="link mono" onClick=${() => onTry(example)}>
          ${example}
        </button></dt>
        <dd class="muted small">${meaning}</dd>
      </div>`)}
    </dl>
  <//>`;
}
