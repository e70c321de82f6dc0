import { Badge, formatNumber, html, NodeLink, Value } from "../../shell.js";

const STATES = {
  matched: ["good", "matched"],
  skipped: ["", "matched, and inherited through another match"],
  unmatched: ["bad", "not matched"],
};

/** A group's rule, and how the host's facts meet each of its conditions. */
export function Rule({ rule: { node_id: name, match, state, held, condition = [] }, at }) {
  const [tone, verdict] = STATES[state];
  return html`<div class="stack tight node-rule">
    <div class="row">
      <${NodeLink} name=${name} query=${{ at }} /><${Badge} tone=${tone}>${verdict}<//>
      ${held === (state === "unmatched") &&
        html`<${Badge} tone="warn">the facts now say otherwise<//>`}
    </div>
    ${match ? html`<code>${match}</code>` : html`<span class="muted">Its rule is gone.</span>`}
    ${condition.map((each) => html`<${Condition} ...${each} />`)}
  </div>`;
}

function Condition({ text, held, undecided, value: shown, values: count }) {
  if (undecided) {
    return html`<div class="row">
      <${Badge} tone="warn">undecided<//>
      <code>${text}</code>
      <span class="muted">no such facts were sent</span>
    </div>`;
  }
  return html`<div class="row">
    <${Badge} tone=${held ? "good" : "bad"}>${held ? "holds" : "fails"}<//>
    <code>${text}</code>
    <span class="muted">has${shown.length ? "" : " no value"}</span>
    ${shown.map((value) => html`<${Value} value=${value} />`)}
    ${count > shown.length && html`<span class="muted">of ${formatNumber(count)} values</span>`}
  </div>`;
}
