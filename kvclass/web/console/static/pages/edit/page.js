// #/edit/ID, and #/new?name=&kind=&parent=
import {
  ask, Button, Empty, ErrorState, foldNode, html, Loaded, PageHeader, plural, session, to,
  useFrozen, useGuard, useLoad, useRef, useState,
} from "../../shell.js";
import { Basics } from "./basics.js";
import { Classes } from "./classes.js";
import { useCode } from "./code.js";
import { slot, toDraft } from "./draft.js";
import { readStored, useEditor } from "./editor.js";
import { useInherited } from "./inherited.js";
import { NameField, nameProblem, typedName } from "./node-name.js";
import { Overtaken } from "./overtaken.js";
import { Parents } from "./parents.js";
import { MATCH, Rule } from "./rule.js";
import { Attributes, Parameters } from "./values.js";
import { deleteNode, renameNode, saveNode } from "./writes.js";

export default function EditPage({ params: { id }, query }) {
  if (id !== undefined) return html`<${StoredNode} id=${foldNode(id)} />`;
  const kind = query.kind === "group" ? "group" : "host";
  const base = toDraft({ kind, parent: query.parent ? [foldNode(query.parent)] : [] });
  return html`<${Form} stored=${{ base }} firstName=${query.name ?? ""} />`;
}

function StoredNode({ id }) {
  const state = useLoad((signal) => readStored(id, signal), []);
  const isBeyondScope = !session.isAdmin && state.data?.base.has(MATCH);
  if (state.data && !isBeyondScope) return html`<${Form} id=${id} stored=${state.data} />`;
  const create = html`<${Button} kind="primary" href=${to.newNode({ name: id })}>Create it<//>`;
  return html`
    <${PageHeader} title=${id} eyebrow="Edit" />
    ${state.error?.code === "not-found"
      ? html`<${Empty} title="There is no such node" action=${create} />`
      : html`<${Loaded} state=${state} lines=${8}>${() => html`
        <${Empty} icon="lock" title="Only admins edit a group with a rule">
          A rule can reach hosts of any name.
        <//>
      `}<//>`}
  `;
}

/** Without an `id` it makes a new node. */
function Form({ id, stored, firstName = "" }) {
  const editor = useEditor(id, stored);
  const [nameText, setNameText] = useState(firstName);
  const [takenName, setTakenName] = useState(null);
  const [failure, setFailure] = useState(null);
  const isFrozen = useFrozen();
  const nextName = useRef(id);
  const { base, draft, changes, etag } = editor;
  const name = id ?? typedName(nameText);
  const inherited = useInherited(id ?? (nameProblem(name) ? null : name), editor);
  const code = useCode(draft, inherited);
  const isEdited = changes.length > 0;
  useGuard(isEdited || nameText !== firstName);

  function refuseName() {
    setTakenName(name);
    editor.focus("name");
  }

  async function attempt(write) {
    setFailure(null);
    try {
      await write(name, editor, nextName).catch((error) => {
        if (error.status !== 412) throw error;
        return id ? editor.catchUp() : refuseName();
      });
    } catch (error) {
      setFailure(error);
    }
  }

  function submit(event) {
    event.preventDefault();
    attempt(saveNode);
  }

  async function discard() {
    const message = `${plural(changes.length, "unsaved change")} will be lost.`;
    const question = { title: "Discard your changes?", message, confirmLabel: "Discard" };
    if (await ask({ ...question, danger: true })) editor.discard();
  }

  const parts = { editor, inherited };
  const takesRule = session.isAdmin && (draft.get(slot("kind")) === "group" || draft.has(MATCH));
  const taken = name === takenName && html`${name} exists already, and was not touched.${" "}
    <a href=${to.edit(name)} target="_blank">Edit it in a new tab</a>, or choose another name.`;
  return html`
    <${PageHeader} title=${id ?? "New node"} eyebrow=${id && `Edit ${base.get(slot("kind"))}`}>
      ${etag && !isFrozen && html`
        <${Button} icon="edit" disabled=${isEdited} onClick=${() => attempt(renameNode)}
          title=${isEdited ? "Save or discard your changes first" : undefined}>Rename<//>
        <${Button} icon="trash" onClick=${() => attempt(deleteNode)}>Delete<//>
      `}
    <//>
    <form class="edit-form stack" onSubmit=${submit}>
      ${editor.overtaken && html`<${Overtaken} id=${id} editor=${editor} />`}
      ${inherited.error && html`<${ErrorState} title="What it inherits could not be read"
        error=${inherited.error} retry=${inherited.reload} />`}
      <div class="grid">
        <${Basics} ...${parts}>
          ${!id && html`<div data-focus="name">
            <${NameField} label="Name" text=${nameText} onInput=${setNameText} error=${taken} />
          </div>`}
        <//>
        <${Parents} id=${name} ...${parts} />
      </div>
      ${takesRule && html`<${Rule} editor=${editor} />`}
      <${Classes} ...${parts} code=${code} />
      <${Attributes} ...${parts} />
      <${Parameters} ...${parts} code=${code} />
      <div class="edit-bar stack tight">
        ${failure && html`<${ErrorState} error=${failure} />`}
        <div class="row">
          <span class="grow muted" role="status">${progress(editor)}</span>
          ${isEdited
            ? html`<${Button} onClick=${discard}>Discard<//>`
            : html`<${Button} href=${etag ? to.node(id) : to.dashboard()}>Back<//>`}
          <${Button} type="submit" kind="primary" disabled=${isFrozen}>Review and save<//>
        </div>
      </div>
    </form>
  `;
}

function progress({ changes, etag, unsettled }) {
  if (unsettled) return `${plural(unsettled, "conflict")} to settle`;
  if (!etag) return "Not created yet";
  return changes.length ? plural(changes.length, "change") : "No changes";
}
