import { ErrorState, html, Notice, sentence } from "../../shell.js";

const SHOWN_AROUND = 60;

export const isBadQuery = (error) => error?.problem?.position !== undefined;

/** The first line of the detail, which goes on to draw the place for a terminal. */
export const reasonOf = (error) =>
  `${sentence(error.message.split("\n")[0].replace(/^bad query: /, ""))}, ` +
  `at character ${error.problem.position + 1}.`;

/** Why the search for `q` failed, with the place marked if the query is to blame. */
export function Problem({ q, error, retry }) {
  if (!isBadQuery(error)) return html`<${ErrorState} error=${error} retry=${retry} />`;
  const characters = Array.from(q); // The gateway counts code points.
  const at = error.problem.position;
  const before = characters.slice(Math.max(0, at - SHOWN_AROUND), at).join("");
  const after = characters.slice(at + 1, at + SHOWN_AROUND).join("");
  return html`<${Notice} tone="bad" title="This query cannot be read">
    <p>${reasonOf(error)}</p>
    <p class="mono search-place">${before}<mark>${characters[at] ?? " "}</mark>${after}</p>
  <//>`;
}
