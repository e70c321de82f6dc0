import { Card, Empty, html, session } from "../../shell.js";
import { Graph, Legend } from "./graph.js";
import { Rule } from "./rules.js";

export function Ancestry({ node: { at, parent, explanation: { ancestry, rule: rules } } }) {
  if (!parent.length) {
    return html`<${Card}><${Empty} icon="group" title="No parents">It inherits nothing.<//><//>`;
  }
  const reading = "Parents are drawn below their child and numbered in order. A later one wins.";
  return html`
    <${Card} title="Ancestry" actions=${html`<${Legend} />`}
      subtitle=${session.reads ? reading : `${reading} Your token sees only the nearest ones.`}
    ><${Graph} ancestry=${ancestry} at=${at} /><//>
    ${rules.length > 0 && html`<${Card} title="Matched rules"
      subtitle=${at && "Facts have no history, so the conditions are not shown."}
    ><div class="stack">
      ${rules.map((rule) => html`<${Rule} key=${rule.node_id} rule=${rule} at=${at} />`)}
    </div><//>`}
  `;
}
