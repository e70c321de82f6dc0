// A rollout's stages, and the hosts and classes that count against it.
import {
  Badge, Card, ClassLink, formatNumber, html, inPlainWords, NodeLink, plural, Table, Time,
} from "../../shell.js";

function standing({ state, rollout: { stage: present } }, { began }, number) {
  if (number > present) return ["", "Not begun"];
  if (!began) return ["", "Skipped"];
  if (number < present || ["done", "temporary"].includes(state)) return ["good", "Passed"];
  return { rolling: ["accent", "Now"], paused: ["warn", "Paused"] }[state] ?? ["bad", "Undone"];
}

function Bar({ reached, applied, failing, silent }) {
  const part = (tone, count) =>
    html`<span class=${tone} style=${{ width: `${reached && (100 * count) / reached}%` }} />`;
  return html`<div class="meter changes-bar">${part("good", applied)}${part("bad", failing + silent)}</div>`;
}

function columns(change) {
  const count = (label, key, { isBad, more = "" } = {}) => ({
    label,
    class: `number ${more}`,
    cell: (stage) => !stage.began ? html`<span class="muted">–</span>`
      : isBad && stage[key] ? html`<${Badge} tone="bad">${formatNumber(stage[key])}<//>`
      : formatNumber(stage[key]),
  });
  function name(stage, index) {
    const [tone, word] = standing(change, stage, index + 1);
    const size = stage.size.endsWith("%") ? stage.size : plural(stage.size, "host");
    return html`<div class="row"><strong>${size}</strong><${Badge} tone=${tone}>${word}<//></div>
      ${stage.began && html`<${Bar} ...${stage} />`}`;
  }
  return [
    { label: "Stage", cell: name },
    { label: "Began", class: "wide-only", cell: ({ began }) => began && html`<${Time} value=${began} />` },
    count("Reached", "reached"),
    count("Applied", "applied"),
    count("Failing", "failing", { isBad: true }),
    count("Silent", "silent", { isBad: true, more: "wide-only" }),
    count("Failed before", "failing_before", { more: "wide-only" }),
  ];
}

const rules = ({ quorum, soak, max_failed: limit, spread }) => [
  `A stage passes once ${quorum} of its healthy hosts report`,
  soak ? `a good run, and ${soak} have gone by.` : "two good runs.",
  `If more than ${limit} of the reached hosts fail or go silent, it is rolled back.`,
  spread ? `Each stage is spread over ${spread}.` : "",
].join(" ");

export function Rollout({ change }) {
  const { rollout, state, reached, affected } = change;
  const subtitle = ["rolling", "paused"].includes(state) && rollout.stage > 0 && [
    `${formatNumber(reached)} of ${plural(affected, "host")} have it.`,
    state === "rolling" && rollout.waits_for && ` ${inPlainWords(`waiting for ${rollout.waits_for}`)}.`,
  ];
  return html`
    <${Card} title="Stages" subtitle=${subtitle} class="changes-stages" flush>
      <${Table} label="Stages" rows=${rollout.stages} columns=${columns(change)} />
      <p class="hint changes-rules">${rules(rollout)}</p>
    <//>
    ${rollout.failure.length > 0 && html`<${Failures} ...${rollout} />`}
  `;
}

const FAILURES = [
  { label: "Host", cell: (it) => html`<${NodeLink} name=${it.node_id} query=${{ tab: "runs" }} />` },
  {
    label: "What failed",
    cell: ({ status, failed_class: names }) => status === "silent" ? "It has gone silent"
      : names.length ? html`<div class="chips">
        ${names.map((name) => html`<${ClassLink} chip name=${name} />`)}
      </div>` : "Its run",
  },
];

function Failures({ failure, failed_class: classes, stages }) {
  const all = stages.reduce((sum, { failing, silent }) => sum + failing + silent, 0);
  const subtitle = [
    all > failure.length && `${formatNumber(failure.length)} of ${formatNumber(all)} are listed.`,
    ...Object.entries(classes).map(([name, count]) => `${name} failed on ${plural(count, "host")}.`),
  ].filter(Boolean).join(" ");
  return html`<${Card} title="Hosts that count against it" subtitle=${subtitle} flush>
    <${Table} label="Failures" rows=${failure} columns=${FAILURES} />
  <//>`;
}
