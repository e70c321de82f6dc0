import { Badge, CopyButton, html, session, Table, useMemo, useState } from "../../shell.js";
import { curlLine, hasDryRun } from "./reference.js";
import { Schema, typeText } from "./schema.js";

const TONES = { GET: "accent", POST: "good", PUT: "warn", PATCH: "warn", DELETE: "bad" };

export function Operation({ spec, operation, startsOpen, onToggle }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const { method, route, summary, operationId } = operation;
  const details = useMemo(() => html`<${Details} spec=${spec} operation=${operation} />`, []);

  function toggle({ currentTarget: { open } }) {
    if (open === isOpen) return;
    setOpen(open);
    onToggle(open);
  }

  return html`<details class="api-operation" id=${operationId} open=${isOpen} onToggle=${toggle}>
    <summary>
      <${Badge} tone=${TONES[method]}>${method}<//>${" "}
      <code class="name">${route}</code>${" "}
      <span class="muted">${summary}</span>
    </summary>
    ${isOpen && details}
  </details>`;
}

function Details({ spec, operation }) {
  const { parameters, requestBody, responses, description: about } = operation;
  const curl = curlLine(operation, { withToken: !session.open });
  const columns = [
    {
      label: "Parameter",
      cell: ({ name, required }) => html`<code class="name nowrap">${name}</code>
        ${required && html` <span class="hint">required</span>`}`,
    },
    { label: "In", class: "wide-only", cell: (parameter) => parameter.in },
    {
      label: "Type",
      cell: ({ schema }) => html`<code class="api-type">${typeText(spec, schema)}</code>`,
    },
    { label: "Meaning", cell: ({ description }) => description },
  ];
  return html`<div class="api-details stack">
    ${about && html`<p>${about}</p>`}
    <div class="stack tight">
      <div class="row spread"><h3>Example</h3><${CopyButton} text=${curl} /></div>
      <pre class="code-block" tabindex="0">${curl}</pre>
      ${hasDryRun(operation) &&
        html`<p class="hint">This only previews. Leave out dry_run to make the change.</p>`}
    </div>
    <${Table} label="Parameters" columns=${columns} rows=${parameters} />
    <div class="grid">
      ${requestBody && html`<div class="stack tight">
        <h3>${requestBody.required ? "Body" : "Optional body"}</h3>
        <${Content} spec=${spec} content=${requestBody.content} startsOpen />
      </div>`}
      <div class="stack tight">
        <h3>Replies</h3>
        ${Object.entries(responses).map(([status, { description, content }], index) => html`<div>
          <div><strong>${status}</strong> ${description}</div>
          <${Content} spec=${spec} content=${content} startsOpen=${index === 0} />
        </div>`)}
      </div>
    </div>
  </div>`;
}

// Media types that share a schema, as JSON and YAML do, are shown together.
function Content({ spec, content = {}, startsOpen }) {
  const groups = Map.groupBy(Object.keys(content), (type) => JSON.stringify(content[type].schema));
  return [...groups.values()].map((types) => html`<div>
    <div class="hint">${types.join(", ")}</div>
    <${Schema} spec=${spec} schema=${content[types[0]].schema} startsOpen=${startsOpen} />
  </div>`);
}
