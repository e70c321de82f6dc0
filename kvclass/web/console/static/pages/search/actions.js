// Writes to all hosts of a result. Each form stays open under the save dialog, so that going back
// from the preview loses no typing.
import {
  api, Button, Field, formatNumber, html, json, Modal, Notice, openDialog, path, plural, save,
  session, term, useDebounced, useFrozen, useLoad, useState, Value, ValueInput, valuesOf,
} from "../../shell.js";
import { NameBox } from "./name-box.js";

const MOST_UPDATED = 10000;

const suggestClasses = valuesOf("class", { limit: 50 });
const suggestAttributes = valuesOf("has", { limit: 50 });

function Matches({ q, count }) {
  return html`<p class="muted">
    ${q ? html`For the ${plural(count, "host")} matching <code>${q}</code>.`
      : `For every host: ${formatNumber(count)} in all.`}
    ${" "}Hosts that match later are not included.
  </p>`;
}

/** `write()` gives the options of `save`; `detail` goes above the effect. */
function ActionForm({ title, result: { q, count }, write, detail, canGoOn, close, children }) {
  async function review() {
    if (!canGoOn) return;
    const saved = await save({
      ...write(),
      query: { q: q || "name:*" },
      detail: ({ hosts }) => html`${detail}<${Matches} q=${q} count=${hosts} />`,
    });
    if (saved) close();
  }
  const footer = html`
    <${Button} onClick=${() => close()}>Cancel<//>
    <${Button} type="submit" kind="primary" disabled=${!canGoOn}>Preview<//>
  `;
  return html`<${Modal} title=${title} footer=${footer} onClose=${() => close()} onSubmit=${review}>
    <${Matches} q=${q} count=${count} />
    ${children}
  <//>`;
}

function AddToClass(props) {
  const [typed, setTyped] = useState("");
  const name = typed.trim();
  const hint = session.isAdmin ? "An existing class, or a new one."
    : `Your token may change ${session.classGlobs.join(", ")}.`;
  const write = () => (
    { title: `Add hosts to ${name}`, method: "POST", path: path`/class/${name}` }
  );
  return html`<${ActionForm} title="Add to a class" ...${props} write=${write}
    canGoOn=${name !== "" && session.mayEditClass(name)}
  >
    <${Field} label="Class" hint=${hint}>
      ${(control) => html`<${NameBox} ...${control} autofocus value=${typed} onInput=${setTyped}
        suggest=${suggestClasses} offers=${session.mayEditClass} />`}
    <//>
  <//>`;
}

const FIRST_VALUES = {
  boolean: false,
  number: new json.Unfinished("number", "", "Enter a number"),
  list: [],
  hash: {},
};

/** `{name, host, value}` of a host that has the attribute. */
async function sampleOf(name, signal) {
  const [host] = await api.get("/search", { q: term("has", name), view: "names", limit: 1 }, signal);
  const entry = host && (await api.get(path`/node/${host}`, {}, signal));
  return { name, host, value: json.get(entry?.attribute, name) };
}

function SetAttribute(props) {
  const [typed, setTyped] = useState("");
  const [given, setValue] = useState(undefined);
  const name = typed.trim();
  const settled = useDebounced(name);
  const found = useLoad((signal) => sampleOf(settled, signal), [settled], { enabled: settled !== "" });
  const sample = found.data?.name === name ? found.data : {};
  const usual = sample.value === undefined || sample.value === json.REDACTED ? null : json.typeOf(sample.value);
  const value = given === undefined ? FIRST_VALUES[usual] ?? "" : given;
  const isUnusual = usual && ![usual, "unfinished"].includes(json.typeOf(value));
  const unusual = isUnusual && html`<${Notice} tone="warn">
    That is another type than the fleet has: ${sample.host} has <${Value} value=${sample.value} limit=${60} />.
  <//>`;
  const error = /^\.\.?$/.test(name) && "A browser cannot send this name. Use the command line.";
  const write = () => (
    { title: `Set ${name}`, method: "PUT", path: path`/attribute/${name}/value`, body: value }
  );
  const detail = html`<p><code>${name}</code> becomes <${Value} value=${value} /></p>${unusual}`;
  return html`<${ActionForm} title="Set an attribute" ...${props} write=${write} detail=${detail}
    canGoOn=${name !== "" && !error}
  >
    ${props.result.count > MOST_UPDATED && html`<${Notice} tone="warn">
      One save can change ${plural(MOST_UPDATED, "host")}. For more, set it on a group they share.
    <//>`}
    <${Field} label="Attribute" hint="Set on each host, over what it inherits." error=${error}>
      ${(control) => html`<${NameBox} ...${control} autofocus value=${typed} onInput=${setTyped}
        suggest=${suggestAttributes} />`}
    <//>
    <fieldset class="field">
      <legend>Value</legend>
      <${ValueInput} label="Value" value=${value} onChange=${setValue} />
    </fieldset>
    ${unusual}
  <//>`;
}

const retire = (q) => save({
  title: "Retire hosts", method: "POST", path: "/retired", query: { q },
  confirmLabel: "Retire", danger: true,
  detail: ({ hosts }) => html`<${Matches} q=${q} count=${hosts} />`,
});

/** `result` is the data of `useCount`; `isCurrent` says that it is for the text in the box. */
export function Actions({ result, isCurrent }) {
  if (useFrozen() || result.kind !== "host") return null;
  const hindrance = (!isCurrent && "Finish the query first")
    || (result.warnings.length > 0 && "Not for a query that draws a warning")
    || (result.count === 0 && "No host matches");
  const form = (Form) => () =>
    openDialog((close) => html`<${Form} result=${result} close=${close} />`);
  const button = (onClick, icon, text) => html`<${Button} small icon=${icon}
    disabled=${Boolean(hindrance)} title=${hindrance || undefined}
    onClick=${onClick}
  >${text}<//>`;
  const editsClasses = session.isAdmin || session.classGlobs.length > 0;
  return html`
    ${editsClasses && button(form(AddToClass), "plus", "Add to class")}
    ${session.isAdmin && button(form(SetAttribute), "edit", "Set attribute")}
    ${session.isAdmin && result.q && button(() => retire(result.q), "close", "Retire")}
  `;
}
