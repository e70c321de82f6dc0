// An admin's settings of a class, and renaming and deleting it.
import {
  api, Button, ErrorState, Field, html, Modal, navigate, Notice, path, save, to, useGuard, useState,
} from "../../shell.js";

const settingsOf = (about) => ({
  description: about.description ?? "",
  puppet: about.puppet ?? true,
});

export function Settings({ name, about, onClose }) {
  const route = path`/class/${name}`;
  const [base, setBase] = useState(() => settingsOf(about));
  const [edits, setEdits] = useState({});
  const [{ hasClashed, error }, setTrouble] = useState({});
  const shown = { ...base, ...edits };
  const changed = Object.keys(edits).filter((key) => edits[key] !== base[key]);
  const [newName, setNewName] = useState(name);
  const typed = newName.trim();
  useGuard(changed.length > 0);

  // The ETag also covers the hosts, whose changes are no reason to stop a change of settings.
  async function submit(retries = 2) {
    setTrouble({});
    try {
      const { data, etag } = await api.read(route, { view: "declared", limit: 1 });
      const now = settingsOf(data);
      setBase(now);
      if (changed.some((key) => now[key] !== base[key])) return setTrouble({ hasClashed: true });
      const body = Object.fromEntries(changed.map((key) => [key, edits[key]]));
      const title = `Change the settings of ${name}`;
      if (await save({ title, method: "POST", path: route, body, ifMatch: etag })) onClose();
    } catch (caught) {
      if (caught.status === 412 && retries) await submit(retries - 1);
      else setTrouble({ error: caught });
    }
  }

  async function rename() {
    const reply = await save({
      title: `Rename ${name} to ${typed}`,
      method: "POST",
      path: path`/class/${name}/rename`,
      body: { to: typed },
      confirmLabel: "Rename",
      detail: html`<p>Its hosts, groups, exceptions, parameters and settings follow.</p>`,
    });
    if (!reply) return;
    onClose();
    navigate(to.class(typed), { replace: true, force: true });
  }

  async function remove() {
    const reply = await save({
      title: `Delete ${name}`,
      method: "DELETE",
      path: route,
      danger: true,
      confirmLabel: "Delete",
      detail: html`<p>
        The class is taken from every host and group, with its exceptions and parameters. You can
        revert this from History.
      </p>`,
    });
    if (reply) navigate(to.classes(), { force: true });
  }

  const footer = html`
    <${Button} class="class-delete" kind="ghost" icon="trash" onClick=${remove}>Delete class<//>
    <${Button} onClick=${onClose}>Cancel<//>
    <${Button} type="submit" kind="primary" disabled=${!changed.length}>Review<//>
  `;
  return html`<${Modal} title="Class settings" footer=${footer} onClose=${onClose}
    onSubmit=${() => submit()}
  >
    ${error && html`<${ErrorState} error=${error} />`}
    ${hasClashed && html`<${Notice} tone="warn" title="Someone else changed these settings">
      <p class="class-description">The description is now: ${base.description || "(none)"}</p>
      <p>Nothing was saved. Review again to save yours in its place.</p>
    <//>`}
    <${Field} label="Description" hint="What the class is for. Its owners see this.">
      ${(control) => html`<textarea ...${control} autofocus rows="3" value=${shown.description}
        onInput=${({ target }) => setEdits({ ...edits, description: target.value })} />`}
    <//>
    <label class="class-choice">
      <input type="checkbox" checked=${shown.puppet}
        onChange=${({ target }) => setEdits({ ...edits, puppet: target.checked })} />
      <span>
        <strong>Send to Puppet.</strong>${" "}
        <span class="muted">Turn this off for a class that only labels hosts.</span>
      </span>
    </label>
    <${Field} label="New name" hint="Save other changes first. A rename is saved by itself.">
      ${(control) => html`<div class="row">
        <input ...${control} autocomplete="off" value=${newName}
          onInput=${({ target }) => setNewName(target.value)} />
        <${Button} onClick=${rename} disabled=${!typed || typed === name || changed.length > 0}
        >Rename class<//>
      </div>`}
    <//>
  <//>`;
}
