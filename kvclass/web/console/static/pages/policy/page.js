// Which saves need approval, and which go in stages.
import {
  api, Button, Card, ErrorState, Field, FIRST_PLAN, html, inPlainWords, json, Loaded, PageHeader,
  PlanFields, planOptions, sentence, to, toast, useGuard, useLoad, useState, Warnings,
} from "../../shell.js";

export default function PolicyPage() {
  const state = useLoad((signal) => api.get("/policy", {}, signal), []);
  const [warnings, setWarnings] = useState([]);
  return html`
    <${PageHeader} title="Policy" eyebrow=${html`<a href=${to.changes()}>Changes</a>`}
      subtitle="It holds for everyone. An admin can skip it in an emergency, which is audited." />
    <${Warnings} warnings=${warnings.map(sentence)} />
    <${Loaded} state=${state} lines=${6}>${(stored) => html`<${Form} key=${stored} stored=${stored}
      reload=${state.reload} onWarnings=${setWarnings} />`}<//>
  `;
}

function toForm({ approve, stage }) {
  const { above, stages, ...plan } = stage ?? {};
  return {
    nodes: approve?.node?.join("\n") ?? "",
    approveAbove: String(approve?.above ?? ""),
    stageAbove: String(above ?? ""),
    plan: { ...FIRST_PLAN, ...plan, ...(stages && { stages: stages.join(", ") }) },
  };
}

function toPolicy({ nodes, approveAbove, stageAbove, plan }) {
  const listed = (text) => text.split(/[\s,]+/).filter(Boolean);
  const approve = { node: listed(nodes), above: approveAbove === "" ? null : Number(approveAbove) };
  if (stageAbove === "") return { approve };
  const stage = { ...planOptions(plan), above: Number(stageAbove), stages: listed(plan.stages) };
  return { approve, stage };
}

function Form({ stored, reload, onWarnings }) {
  const [form, setForm] = useState(() => toForm(stored));
  const [{ busy, error }, setProgress] = useState({});
  const isEdited = !json.same(toPolicy(form), toPolicy(toForm(stored)));
  useGuard(isEdited);

  async function submit(event) {
    event.preventDefault();
    setProgress({ busy: true });
    try {
      if (!json.same(await api.get("/policy"), stored)) {
        throw new Error("The policy was changed since you opened it. Nothing was saved.");
      }
      onWarnings((await api.request("PUT", "/policy", { body: toPolicy(form) })).warnings);
      toast("Saved the policy.");
      reload();
    } catch (caught) {
      setProgress({ error: caught });
    }
  }

  const bound = (key) => ({
    value: form[key],
    onInput: ({ currentTarget: { value } }) => setForm({ ...form, [key]: value }),
  });
  const limit = (key) => (control) =>
    html`<input type="number" min="0" placeholder="No limit" ...${control} ...${bound(key)} />`;
  return html`<form class="stack policy" onSubmit=${submit}>
    <${Card} title="Approval" subtitle="These saves wait until someone else approves them.">
      <div class="stack">
        <${Field} label="Protected nodes"
          hint="One name a line; * matches any text. Their ancestors are protected too."
        >${(control) => html`<textarea rows="3" class="mono" ...${control} ...${bound("nodes")} />`}<//>
        <${Field} label="Most hosts without approval">${limit("approveAbove")}<//>
      </div>
    <//>
    <${Card} title="Stages" subtitle="A larger save goes in stages. If it cannot, it needs approval.">
      <div class="stack">
        <${Field} label="Most hosts at once">${limit("stageAbove")}<//>
        ${form.stageAbove !== "" &&
          html`<${PlanFields} plan=${form.plan} onChange=${(plan) => setForm({ ...form, plan })} />`}
      </div>
    <//>
    ${error && html`<${ErrorState} error=${error} words=${inPlainWords} />`}
    <div class="row">
      <${Button} type="submit" kind="primary" disabled=${!isEdited || busy}>Save the policy<//>
      ${isEdited && html`<${Button} onClick=${reload}>Discard and load again<//>`}
    </div>
  </form>`;
}
