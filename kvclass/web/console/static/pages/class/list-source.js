// A list of hosts, pasted or from a file, and the gateway's check of it.
import {
  api, Button, Chip, Field, html, useDebounced, useLayoutEffect, useLoad, useRef, useState,
} from "../../shell.js";

const MOST_MIB = 8;

/** A file counts in place of the text, which is kept. */
export const NO_SOURCE = { text: "", file: null, sheet: "" };

/** `useLoad`'s state, and `isCurrent` once its data is about `source` as it is now. */
export function useCheck(source) {
  const settled = useDebounced(source, 300);
  const { text, file, sheet } = settled;
  async function load(signal) {
    const body = file ?? new Blob([text]);
    if (body.size > MOST_MIB * 2 ** 20) throw new Error(`A list may be up to ${MOST_MIB} MiB.`);
    const query = file ? { name: file.name, sheet } : {};
    const { data } = await api.request("POST", "/host-list", { query, body, signal, reads: true });
    return { ...data, source: settled };
  }
  const check = useLoad(load, [settled], { enabled: Boolean(file || text.trim()) });
  return { ...check, isCurrent: !check.loading && check.data?.source === source };
}

export function ListSource({ source, onChange }) {
  const [box, picker] = [useRef(), useRef()];
  const [isOver, setOver] = useState(false);
  const change = (part) => onChange({ ...source, ...part });
  useLayoutEffect(() => box.current?.focus(), []);

  function choose({ currentTarget: input }) {
    if (input.files.length) change({ file: input.files[0], sheet: "" });
    input.value = ""; // So that the same file can be chosen again, once it is corrected.
  }

  function drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    const [file] = event.dataTransfer.files;
    if (event.type === "drop" && file) change({ file, sheet: "" });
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
    ${/\.xls[xm]$/i.test(source.file?.name) && html`<${Field} label="Sheet"
      hint="Optional: the name of the sheet that lists the hosts."
    >${(control) => html`<input ...${control} value=${source.sheet}
      onChange=${(event) => change({ sheet: event.currentTarget.value })} />`}<//>`}
    <div class="row">
      <${Button} icon="upload" onClick=${() => picker.current.click()}>Choose a file<//>
      <span class="hint">or drop one here: Excel (.xlsx), CSV or text</span>
      <input ref=${picker} type="file" hidden accept=".csv,.tsv,.txt,.xlsx" onChange=${choose} />
    </div>
  </div>`;
}
