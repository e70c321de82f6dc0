import {
  api, Button, Field, FormDialog, html, Modal, Notice, openDialog, path, toast, useState,
} from "../../shell.js";

const FILTERS = [
  ["event", "Events", "Such as revision, change or change.rolled_back."],
  ["class", "Classes", "Such as app::*."],
  ["node", "Nodes", "Such as db*."],
];
const NEW = { name: "", url: "", format: "json", paused: false, event: [], class: [], node: [] };

/** Asks for a new webhook, or edits one. `webhooks` is the loaded list, which is reloaded. */
export async function editWebhook(webhooks, webhook) {
  const taken = webhook ? [] : (webhooks.data?.data ?? []).map(({ name }) => name);
  const saved = await openDialog((close) =>
    html`<${WebhookForm} webhook=${webhook} taken=${taken} close=${close} />`);
  if (!saved) return;
  webhooks.reload();
  const secret = (close) => html`<${Secret} ...${saved} close=${close} />`;
  if (saved.secret) await openDialog(secret, { stays: true });
  else toast(`Saved ${saved.name}.`);
}

function WebhookForm({ webhook, taken, close }) {
  const start = webhook ?? NEW;
  const lines = Object.fromEntries(FILTERS.map(([key]) => [key, start[key].join("\n")]));
  const [form, setForm] = useState({ ...start, ...lines, secret: "" });
  const name = form.name.trim();

  async function save() {
    const { format, paused } = form;
    const body = { url: form.url.trim(), secret: form.secret.trim() || null, format, paused };
    for (const [key] of FILTERS) {
      body[key] = form[key].split("\n").map((line) => line.trim()).filter(Boolean);
    }
    const { data } = await api.request("PUT", path`/webhook/${name}`, { body });
    return { name, secret: data.secret };
  }

  const set = (key, value) => setForm((old) => ({ ...old, [key]: value }));
  const bound = (key) => ({ value: form[key], onInput: (event) => set(key, event.target.value) });
  const input = (key, more) => (control) =>
    html`<input autocomplete="off" ...${control} ...${bound(key)} ...${more} />`;
  return html`<${FormDialog} title=${webhook ? "Edit webhook" : "New webhook"} confirmLabel="Save"
    action=${save} close=${close}
  >
    <${Field} label="Name">
      ${input("name", { required: true, pattern: ".*\\S.*", disabled: Boolean(webhook) })}
    <//>
    ${taken.includes(name) && html`<${Notice} tone="warn">This replaces the one of that name.<//>`}
    <${Field} label="URL">${input("url", { required: true, type: "url" })}<//>
    <${Field} label="Format">${(control) => html`<select ...${control} ...${bound("format")}>
      <option value="json">JSON</option>
      <option value="slack">Slack text</option>
    </select>`}<//>
    <${Field} label="Secret" hint="Leave it empty to ${webhook ? "keep it" : "have one made"}.">
      ${input("secret", { class: "mono" })}
    <//>
    ${FILTERS.map(([key, label, example]) => html`
      <${Field} label=${label} hint="One a line, or none for all. ${example}">
        ${(control) => html`<textarea rows="2" ...${control} ...${bound(key)} />`}
      <//>`)}
    <label class="row">
      <input type="checkbox" checked=${form.paused}
        onChange=${(event) => set("paused", event.target.checked)} />
      Paused: keep its messages, and send none
    </label>
  <//>`;
}

function Secret({ name, secret, close }) {
  const footer = html`<${Button} kind="primary" onClick=${() => close()}>I have saved it<//>`;
  return html`<${Modal} title="Created ${name}" footer=${footer}>
    <${Field} label="Secret" hint="The receiver checks signatures with it. It is shown only now.">
      ${(control) => html`<input readonly class="mono" ...${control} value=${secret}
        onFocus=${(event) => event.target.select()} />`}
    <//>
  <//>`;
}
