// What the signed-in person may do with classes, and how to tell them.
import { html, session } from "../../shell.js";

function inWords(glob) {
  const start = glob.match(/^([^*]+)\*$/)?.[1];
  if (start) return html`names that start with <code>${start}</code>`;
  return glob.includes("*")
    ? html`names like <code>${glob}</code>, where * is anything`
    : html`<code>${glob}</code>`;
}

export const OwnNames = () =>
  session.classGlobs.map((glob, index) => html`${index > 0 && " or "}${inWords(glob)}`);
