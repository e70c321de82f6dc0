// What a save can ask for besides being made: approval, a start, an end, and stages.
import { html } from "../lib/preact.js";
import { Field } from "./controls.js";

const SPANS = [
  ["1h", "After an hour"], ["8h", "After 8 hours"], ["24h", "After a day"],
  ["48h", "After 2 days"], ["7d", "After a week"], ["30d", "After 30 days"], ["", "At a time…"],
];
const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const GATE = [
  ["quorum", "Good runs needed", "90%", "Of a stage's healthy hosts."],
  ["max_failed", "Limit of failures", "2%", "More than this undoes the change."],
  ["soak", "Wait after a stage", "A second run", "Or a span, such as 30m."],
];

export const FIRST_PLAN = { stages: "1%, 10%, 50%", spread: "", quorum: "", max_failed: "", soak: "" };
export const NO_TERMS = { startAt: "", span: "48h", endAt: "", plan: FIRST_PLAN };

export const planOptions = (plan) => Object.fromEntries(
  Object.entries(plan).map(([key, text]) => [key, text.trim()]).filter(([, text]) => text),
);

/** Gives the write's `options`, or else the `gap` that is still to be filled in. */
export function readTerms({ propose, later, ends, staged, startAt, span, endAt, plan }) {
  const [start, end] = [later && new Date(startAt), ends && !span && new Date(endAt)];
  if (start && !(start > Date.now())) return { gap: "Choose a start in the future." };
  if (end && !(end > (start || Date.now()))) {
    return { gap: start ? "Choose an end after the start." : "Choose an end in the future." };
  }
  if (staged && !plan.stages.trim()) return { gap: "Enter at least one stage." };
  const options = {
    ...(propose && { propose }),
    ...(start && { start: start.toISOString() }),
    ...(ends && { until: span || end.toISOString() }),
    ...(staged && planOptions(plan)),
  };
  return { options };
}

const bound = (values, key, onChange) => ({
  value: values[key],
  onInput: ({ currentTarget }) => onChange({ ...values, [key]: currentTarget.value }),
});

export function Terms({ terms, onChange, needsApproval }) {
  const choice = (key, label, isForced) => html`<label class="check">
    <input type="checkbox" checked=${Boolean(terms[key] || isForced)} disabled=${isForced}
      onChange=${({ currentTarget }) => onChange({ ...terms, [key]: currentTarget.checked })} />
    ${label}
  </label>`;
  const time = (key, label) => html`<${Field} label=${label} hint=${`In ${ZONE} time.`}>
    ${(control) => html`<input type="datetime-local" max="9998-12-31T00:00" ...${control}
      ...${bound(terms, key, onChange)} />`}
  <//>`;
  return html`<div class="terms stack tight" role="group" aria-label="When and how">
    <div class="row terms-choices">
      ${choice("propose", "Ask for approval", needsApproval)}
      ${choice("later", "Start later")}${choice("ends", "Only until")}
      ${choice("staged", "In stages")}
    </div>
    ${(terms.later || terms.ends) && html`<div class="terms-fields">
      ${terms.later && time("startAt", "Starts")}
      ${terms.ends && html`<${Field} label="Is undone">
        ${(control) => html`<select ...${control} ...${bound(terms, "span", onChange)}>
          ${SPANS.map(([value, label]) => html`<option value=${value}>${label}</option>`)}
        </select>`}
      <//>`}
      ${terms.ends && !terms.span && time("endAt", "Ends")}
    </div>`}
    ${terms.staged &&
      html`<${PlanFields} plan=${terms.plan} onChange=${(plan) => onChange({ ...terms, plan })} />`}
  </div>`;
}

export function PlanFields({ plan, onChange }) {
  const field = ([key, label, placeholder, hint]) => html`<${Field} label=${label} hint=${hint}>
    ${(control) => html`<input autocomplete="off" autocapitalize="off" placeholder=${placeholder}
      ...${control} ...${bound(plan, key, onChange)} />`}
  <//>`;
  return html`
    <div class="terms-fields">
      ${field(["stages", "Stages", "", "Shares or numbers of hosts. The rest come last."])}
      ${field(["spread", "Spread over", "", "Optional: a field, such as site."])}
    </div>
    <details class="terms-more">
      <summary>How runs decide</summary>
      <div class="terms-fields">${GATE.map(field)}</div>
    </details>
  `;
}
