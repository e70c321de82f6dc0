import {
  Button, ClassLink, Field, foldClass, html, Modal, navigate, path, save, session, to, useState,
} from "../../shell.js";
import { OwnNames } from "./rights.js";

/** Gives false if it was cancelled. Throws a 412 if the class exists. */
export async function createClass(name, settings = {}) {
  const reply = await save({
    title: `Create ${name}`,
    method: "POST",
    path: path`/class/${name}`,
    headers: { "If-None-Match": "*" },
    body: settings,
    confirmLabel: "Create",
    detail: html`<p>The class starts empty. You choose its hosts next.</p>`,
  });
  return Boolean(reply);
}

const firstName = () => (session.isAdmin ? "" : session.classGlobs[0].split("*")[0]);

export function NewClass({ onClose }) {
  const [typed, setTyped] = useState(firstName);
  const [description, setDescription] = useState("");
  const [error, setError] = useState(null);

  async function submit() {
    const name = foldClass(typed.trim());
    if (!name || name.endsWith("::")) return setError("Finish the name of the class.");
    if (!session.mayEditClass(name)) {
      return setError(html`That name is not yours to use. You may use <${OwnNames} />.`);
    }
    try {
      const settings = description.trim() ? { description: description.trim() } : {};
      if (await createClass(name, settings)) navigate(to.class(name, { add: 1 }));
    } catch (refusal) {
      if (refusal.status !== 412) throw refusal;
      setError(html`<${ClassLink} name=${name} /> already exists.`);
    }
  }

  function rename(event) {
    setTyped(event.currentTarget.value);
    setError(null);
  }

  const hint = session.isAdmin
    ? "For Puppet, use lower-case words with :: between them, such as app::billing."
    : html`You may use <${OwnNames} />.`;
  const footer = html`
    <${Button} onClick=${onClose}>Cancel<//>
    <${Button} type="submit" kind="primary">Continue<//>
  `;
  return html`<${Modal} title="New class" footer=${footer} onClose=${onClose} onSubmit=${submit}>
    <${Field} label="Name" hint=${hint} error=${error}>
      ${(control) => html`<input ...${control} autofocus autocomplete="off" autocapitalize="off"
        spellcheck=${false} value=${typed} onInput=${rename}
        onFocus=${({ target }) => target.setSelectionRange(typed.length, typed.length)} />`}
    <//>
    ${session.isAdmin && html`<${Field} label="Description" hint="Optional. What is it for?">
      ${(control) => html`<textarea ...${control} rows="2" value=${description}
        onInput=${(event) => setDescription(event.currentTarget.value)} />`}
    <//>`}
  <//>`;
}
