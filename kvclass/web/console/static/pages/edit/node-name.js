import { Field, foldNode, html, session, useLayoutEffect, useRef } from "../../shell.js";

/** Why this token cannot use a folded name for a new node or a new parent, or "". */
export function nameProblem(name) {
  if (/[\s/]/.test(name)) return "A name holds no space and no slash.";
  if (!name || name.endsWith(".")) return "A name needs more than dots at its end.";
  if (session.mayEditNode(name)) return "";
  return `Your token covers only names like ${session.nodeGlobs.join(" or ")}.`;
}

export const typedName = (text) => foldNode(text.trim());

export function NameField({ label, text, onInput, error, ...rest }) {
  const input = useRef();
  const name = typedName(text);
  const problem = text ? nameProblem(name) : "";
  useLayoutEffect(() => input.current.setCustomValidity(problem), [problem]);
  const hint = name === text.trim()
    ? "For a host, the name that it asks by: its certname."
    : `It is stored as ${name}.`;
  return html`<${Field} label=${label} hint=${hint} error=${problem || error}>
    ${(control) => html`<input ...${control} ref=${input} required value=${text} autocomplete="off"
      autocapitalize="off" spellcheck=${false} ...${rest}
      onInput=${(event) => onInput(event.currentTarget.value)} />`}
  <//>`;
}
