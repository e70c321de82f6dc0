import {
  api, ask, Badge, Button, Card, Chip, Empty, formatNumber, html, Loaded, PageHeader, path,
  sentence, Table, Time, toast, useLoad,
} from "../../shell.js";
import { editWebhook } from "./form.js";

// Deliveries make no revisions, so nothing else would show them.
const REFRESH_MS = 2000;
const STATES = { ok: ["good", "OK"], failing: ["bad", "Failing"], paused: ["warn", "Paused"] };

export default function Webhooks() {
  const webhooks = useLoad((signal) => api.read("/webhook", {}, signal), [], { every: REFRESH_MS });
  const empty = html`<${Empty} icon="upload" title="No webhooks yet">
    A webhook tells a chat room or another program of each change.
  <//>`;

  return html`
    <${PageHeader} title="Webhooks" subtitle="Who is told of changes.">
      <${Button} kind="primary" icon="plus" onClick=${() => editWebhook(webhooks)}>New webhook<//>
    <//>
    <${Card} flush>
      <${Loaded} state=${webhooks}>${({ data }) => html`<${Table} label="Webhooks" rows=${data}
        columns=${columns(webhooks)} wraps rowKey=${({ name }) => name} empty=${empty} />`}<//>
    <//>
  `;
}

const muted = (text) => html`<span class="muted">${text}</span>`;
// The rest of a URL is often a secret.
const receiver = (url) => url.split(/[/?#]/)[2].split("@").pop();

const columns = (webhooks) => [
  {
    label: "Name",
    cell: ({ name, url, format }) => html`<span class="name">${name}</span>
      <div class="hint">${receiver(url)}${format === "slack" && ", as Slack text"}</div>`,
  },
  { label: "Told of", class: "wide-only", cell: Filters },
  { label: "State", cell: State },
  { label: "Waiting", class: "number wide-only", cell: ({ waiting }) => formatNumber(waiting) },
  {
    label: "Last delivered",
    class: "wide-only",
    cell: ({ last_delivered: time }) => (time ? html`<${Time} value=${time} />` : muted("Never")),
  },
  {
    label: "Actions",
    hideLabel: true,
    class: "number own-line",
    cell: (webhook) => html`<div class="webhooks-actions">
      ${[["Test", test], ["Edit", editWebhook], ["Delete", remove]].map(([word, act]) =>
        html`<${Button} small label="${word} ${webhook.name}"
          onClick=${() => act(webhooks, webhook)}>${word}<//>`)}
    </div>`,
  },
];

function Filters(webhook) {
  const chips = ["event", "class", "node"].flatMap((key) =>
    webhook[key].map((name) => html`<${Chip}>${key}: ${name}<//>`));
  return chips.length ? html`<div class="chips">${chips}</div>` : muted("Everything");
}

function State({ state, error, dropped, last_delivered: delivered }) {
  const [tone, word] = state === "ok" && !delivered ? ["", "Nothing sent yet"] : STATES[state];
  return html`<${Badge} tone=${tone}>${word}<//>
    ${error && html`<div class="hint">${sentence(error)}</div>`}
    ${dropped > 0 && html`<div class="hint">${formatNumber(dropped)} dropped</div>`}`;
}

async function send(webhooks, method, route, news) {
  try {
    const { warnings } = await api.request(method, route);
    toast([news, ...warnings.map(sentence)].join("\n"));
  } catch (error) {
    toast(sentence(error.message), { tone: "bad" });
  }
  webhooks.reload();
}

const test = (webhooks, { name }) =>
  send(webhooks, "POST", path`/webhook/${name}/test`, `Queued a test message for ${name}.`);

async function remove(webhooks, { name }) {
  const message = "Its secret and the messages that wait for it go too. This cannot be undone.";
  if (await ask({ title: `Delete ${name}?`, message, confirmLabel: "Delete", danger: true })) {
    await send(webhooks, "DELETE", path`/webhook/${name}`, `Deleted ${name}.`);
  }
}
