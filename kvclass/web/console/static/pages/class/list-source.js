// A list of hosts, pasted or from a file, and the gateway's check of it.
import {
  api, Button, Chip, Field, html, useDebounced, useLayoutEffect, useLoad, useRef, useState,
} from "../../shell.js";

const MOST_MIB = 8;

/** A file counts in place of the text, which is kept. */
export const NO_SOURCE = { text: "", file: null, sheet: "", answers: {} };

// What the gateway may ask about a table, by the parameter that answers it.
const QUESTIONS = {
  sheet: { label: "Sheet", hint: "More than one sheet of this workbook could list the hosts." },
  hidden_rows: {
    label: "Hidden rows",
    hint: "Some rows of this sheet are hidden or filtered out.",
    words: { skip: "Leave them out", include: "Include them" },
  },
  host_column: { label: "Host column", hint: "Which column has the names of the hosts?" },
};

/** `useLoad`'s state, and `isCurrent` once its data is about `source` as it is now. */
export function useCheck(source, className) {
  const settled = useDebounced(source, 300);
  const { text, file, sheet, answers } = settled;
  async function load(signal) {
    const body = file ?? new Blob([text]);
    if (body.size > MOST_MIB * 2 ** 20) throw new Error(`A list may be up to ${MOST_MIB} MiB.`);
    const chosen = Object.entries(answers).map(([name, { value }]) => [name, value]);
    const query = { name: file?.name, class: className, sheet, ...Object.fromEntries(chosen) };
    const { data } = await api.request("POST", "/host-list", { query, body, signal, reads: true });
    return { ...data, source: settled };
  }
  const check = useLoad(load, [settled], { enabled: Boolean(file || text.trim()) });
  const question = check.error?.problem?.choose ? check.error.problem : null;
  return { ...check, question, isCurrent: !check.loading && check.data?.source === source };
}

export function ListSource({ source, question, onChange }) {
  const [box, picker] = [useRef(), useRef()];
  const [isOver, setOver] = useState(false);
  const change = (part) => onChange({ ...source, sheet: "", answers: {}, ...part });
  const asksSheet = source.answers.sheet || question?.choose === "sheet";
  const maySaySheet = /\.xls[xm]$/i.test(source.file?.name) && !asksSheet;
  useLayoutEffect(() => box.current?.focus(), []);

  function choose({ currentTarget: input }) {
    if (input.files.length) change({ file: input.files[0] });
    input.value = ""; // So that the same file can be chosen again, once it is corrected.
  }

  function drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    const [file] = event.dataTransfer.files;
    if (event.type === "drop" && file) change({ file });
  }

  return html`<div class="class-source stack tight ${isOver ? "over" : ""}"
    onDragOver=${drag} onDragLeave=${drag} onDrop=${drag}
  >
    ${source.file
      ? html`<div class="class-file"><${Chip} icon="upload" removeLabel="Remove the file"
          onRemove=${() => change({ file: null })}>${source.file.name}<//></div>`
      : html`<${Field} label="Host names"
          hint="One on each line, or with commas or spaces between. Spreadsheet cells work too."
        >${(control) => html`<textarea ...${control} ref=${box} class="mono" rows="9"
          spellcheck=${false} autocapitalize="off" value=${source.text}
          onInput=${(event) => change({ text: event.currentTarget.value })} />`}<//>`}
    ${maySaySheet && html`<${Field} label="Sheet"
      hint="Optional: the name of the sheet that lists the hosts."
    >${(control) => html`<input ...${control} value=${source.sheet}
      onChange=${(event) => change({ sheet: event.currentTarget.value })} />`}<//>`}
    <${Questions} answers=${source.answers} open=${question}
      onChange=${(answers) => onChange({ ...source, answers })} />
    <div class="row">
      <${Button} icon="upload" onClick=${() => picker.current.click()}>Choose a file<//>
      <span class="hint">or drop one here: Excel (.xlsx), CSV or text</span>
      <input ref=${picker} type="file" hidden accept=".csv,.tsv,.txt,.xlsx" onChange=${choose} />
    </div>
  </div>`;
}

/** Those that were answered, in the order that they were asked, and then the open one. */
function Questions({ answers, open, onChange }) {
  const asked = Object.entries(answers);
  if (open && !answers[open.choose]) asked.push([open.choose, { choices: open.choices, value: "" }]);

  return asked.map(([name, { choices, value }], place) => {
    const { label, hint, words } = QUESTIONS[name];
    // Another sheet has other rows and columns, so later answers go.
    const answer = ({ currentTarget: select }) => onChange({
      ...Object.fromEntries(asked.slice(0, place)), [name]: { choices, value: select.value },
    });
    return html`<${Field} key=${name} label=${label} hint=${hint}>
      ${(control) => html`<select ...${control} value=${value} onChange=${answer}>
        <option value="" disabled>Choose…</option>
        ${choices.map((choice) => html`<option value=${choice}>${words?.[choice] ?? choice}</option>`)}
      </select>`}
    <//>`;
  });
}
