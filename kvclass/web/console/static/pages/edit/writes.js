// The page's writes. Each leaves the page once it is done, and throws a 412.
import {
  Button, html, Modal, navigate, openDialog, path, save, to, useState,
} from "../../shell.js";
import { Changes } from "./changes.js";
import { slot, toDocument } from "./draft.js";
import { NameField, typedName } from "./node-name.js";

const isHost = (base) => base.get(slot("kind")) === "host";

export async function saveNode(id, { draft, etag, changes }) {
  const reply = await save({
    title: `${etag ? "Save" : "Create"} ${id}`,
    confirmLabel: etag ? "Save" : "Create",
    method: "PUT",
    path: path`/node/${id}`,
    body: toDocument(draft),
    ...(etag ? { ifMatch: etag } : { headers: { "If-None-Match": "*" } }),
    detail: changes.length > 0 && html`<${Changes} label="Your changes" changes=${changes} />`,
  });
  if (reply) navigate(to.node(id), { force: true });
}

/** `typed` is a ref that keeps the new name for the next try. */
export async function renameNode(id, { base, etag }, typed) {
  const name = await openDialog((close) => html`<${NewName} typed=${typed} close=${close} />`);
  if (!name) return;
  const reply = await save({
    title: `Rename ${id} to ${name}`,
    confirmLabel: "Rename",
    method: "POST",
    path: path`/node/${id}/rename`,
    body: { to: name },
    ifMatch: etag,
    detail: html`<p>
      ${isHost(base)
        ? "A machine that asks by the old name becomes unknown, and its host: tokens are revoked."
        : "Its children follow, in the same revision."}
    </p>`,
  });
  if (reply) navigate(to.node(name), { replace: true, force: true });
}

export async function deleteNode(id, { base, etag }) {
  const reply = await save({
    title: `Delete ${id}`,
    confirmLabel: "Delete",
    danger: true,
    method: "DELETE",
    path: path`/node/${id}`,
    ifMatch: etag,
    detail: html`<p>
      An admin can bring it back by a revert.
      ${isHost(base) && " Its host: tokens are revoked for good."}
    </p>`,
  });
  if (reply) navigate(to.dashboard(), { replace: true, force: true });
}

function NewName({ typed, close }) {
  const [text, setText] = useState(typed.current);
  typed.current = text;
  const footer = html`
    <${Button} onClick=${() => close()}>Cancel<//>
    <${Button} type="submit" kind="primary">Continue<//>
  `;
  return html`<${Modal} title="Rename" footer=${footer} onClose=${close}
    onSubmit=${() => close(typedName(text))}
  >
    <${NameField} label="New name" text=${text} onInput=${setText} autofocus />
  <//>`;
}
