// A saved report changes no host and makes no revision, so it has no preview and no comment.
import {
  api, Field, FormDialog, html, Notice, openDialog, path, toast, useState,
} from "../../shell.js";
import { fieldsIn, reportField } from "./fields.js";

/** Asks for a report, starting from `draft`. `reports` is the loaded list, which is reloaded. */
export async function editReport(reports, draft = {}, { exists = false } = {}) {
  const known = exists ? [] : (reports.data ?? []).map(({ name }) => name);
  const saved = await openDialog((close) =>
    html`<${ReportForm} draft=${draft} exists=${exists} known=${known} close=${close} />`);
  if (!saved) return;
  toast(`Saved the report ${saved.name}.`);
  reports.reload();
}

function ReportForm({ draft, exists, known, close }) {
  const [form, setForm] = useState({
    name: "", q: "", description: "", kind: "host", ...draft, by: draft.by?.join(", ") ?? "",
  });
  const name = form.name.trim();
  const [taken, setTaken] = useState(known);
  const [doubt, setDoubt] = useState(null);
  const replaces = taken.includes(name);

  async function action() {
    const body = { ...form, name, by: fieldsIn(form.by).map(reportField) };
    if (!exists && !replaces && (await api.get("/report/saved")).some((it) => it.name === name)) {
      setTaken([...taken, name]);
      throw new Error("Someone has just saved a report of that name. Nothing was saved.");
    }
    const trial = { by: body.by.join(","), q: form.q, kind: form.kind, limit: 1 };
    const { warnings } = await api.read("/report", trial);
    if (warnings.length && doubt !== warnings.join()) {
      setDoubt(warnings.join());
      throw new Error(`${warnings.join("\n")}\nIf that is what you mean, save again.`);
    }
    await api.request("PUT", path`/report/saved/${name}`, { body });
    return { name };
  }

  const bound = (key) => ({
    value: form[key],
    onInput: ({ currentTarget: { value } }) => setForm((old) => ({ ...old, [key]: value })),
  });
  const input = (key, more) => (control) =>
    html`<input autocomplete="off" ...${control} ...${bound(key)} ...${more} />`;
  const filled = { required: true, pattern: ".*\\S.*" };
  return html`<${FormDialog} title=${exists ? "Edit report" : "Save a report"} close=${close}
    confirmLabel=${replaces ? "Replace" : "Save"} action=${action}
  >
    <${Field} label="Name">${input("name", { ...filled, disabled: exists })}<//>
    ${replaces && html`<${Notice} tone="warn">This replaces the report of that name.<//>`}
    <${Field} label="Count by" hint="Fields with commas between, such as site, fact.os.family">
      ${input("by", filled)}
    <//>
    <${Field} label="Query" hint="Leave it empty to count them all.">
      ${input("q", { class: "mono", placeholder: "environment:production" })}
    <//>
    <${Field} label="Among">${(control) => html`<select ...${control} ...${bound("kind")}>
      <option value="host">Hosts</option>
      <option value="group">Groups</option>
      <option value="all">Hosts and groups</option>
    </select>`}<//>
    <${Field} label="Description">${input("description")}<//>
  <//>`;
}
