// The very text that Puppet and CFEngine are sent.
import {
  api, Card, CopyButton, html, json, Loaded, Notice, path, Segmented, session, useLoad, useState,
  Warnings,
} from "../../shell.js";

const CFENGINE_FORMATS = [
  { value: "module", label: "Module" },
  { value: "augments", label: "Augments" },
];

const NOT_THE_HOSTS = { "X-Kvclass-Copy": "true" }; // Or the host would count as looked up.

function holdsSecrets({ attribute, class_parameter: parameters }) {
  const isHidden = ({ state, value }) => state === "set" && value === json.REDACTED;
  return [...attribute, ...parameters].some(isHidden);
}

export function Lookups({ node }) {
  const [format, setFormat] = useState("module");
  const seesSecrets =
    session.isAdmin || (!node.at && (session.enc || session.hosts.includes(node.id)));
  if (!seesSecrets && holdsSecrets(node.explanation)) {
    return html`<${Notice} icon="lock" title="These answers hold sensitive values">
      <p>They are never redacted, so your token may not read them. Resolved shows the rest.</p>
    <//>`;
  }
  return html`
    ${node.kind === "group" && html`<p class="muted">
      A host whose only parent is this group gets these classes and values.
    </p>`}
    <div class="grid node-lookups">
      <${Answer} title="Puppet" node=${node} route=${path`/enc/${node.id}`} format="yaml" />
      <${Answer} title="CFEngine" node=${node} route=${path`/cfengine/${node.id}`} format=${format}>
        <${Segmented} label="CFEngine format" options=${CFENGINE_FORMATS} value=${format}
          onChange=${setFormat} />
      <//>
    </div>
  `;
}

function Answer({ title, node: { at, kind, revision }, route, format, children }) {
  // A dry run does not count as Puppet using the store.
  const isPuppet = format === "yaml";
  const state = useLoad(async (signal) => {
    const query = { format, kind, at: at && revision, dry_run: isPuppet || undefined };
    const reply = await api.request("GET", route, { query, headers: NOT_THE_HOSTS, signal, raw: true });
    const isJson = format === "augments";
    return { ...reply, text: isJson ? json.stringify(json.parse(reply.data), 2) : reply.data };
  }, [format, revision]);
  const copy = state.data &&
    html`<${CopyButton} text=${state.data.text} label="Copy what ${title} gets" />`;

  return html`<${Card} title=${title} actions=${[children, copy]}><div class="stack tight">
    ${["not-found", "conflict", "classification-conflict"].includes(state.error?.code)
      ? html`<${Notice} tone="warn" title="${title} gets no answer">${state.error.message}<//>`
      : html`<${Loaded} state=${state} lines=${8}>${({ text, warnings, stale }) => html`
        ${stale && html`<${Notice} tone="warn">The store is away: this is the last answer.<//>`}
        <${Warnings} warnings=${warnings} />
        <pre class="code-block" tabindex="0" role="group" aria-label="What ${title} gets"
        >${text}</pre>
      `}<//>`}
  </div><//>`;
}
