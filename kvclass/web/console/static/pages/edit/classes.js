import { Button, Card, Chip, foldClass, html, useMemo } from "../../shell.js";
import { Adder } from "./adder.js";
import { classOptions } from "./code.js";
import { CANCELLED, GIVEN, rowsOf, slot } from "./draft.js";
import { InheritedList, Source } from "./inherited-list.js";
import { suggestClasses } from "./suggestions.js";

export function Classes({ editor: { draft, set, focus }, inherited, code }) {
  const known = useMemo(() => classOptions(code), [code]);
  const own = rowsOf(draft, "class");
  const handedDown = rowsOf(inherited.slots, "class").filter((row) => !draft.has(row.key));

  const declare = (state) => (typed) => {
    const name = foldClass(typed);
    if (!name) return "A class needs a name.";
    if (draft.get(slot("class", name)) === state) return `${name} is ${state} here already.`;
    set(slot("class", name), state);
  };

  function remove(key) {
    set(key, undefined);
    focus("class");
  }

  function cancel(key) {
    set(key, CANCELLED);
    focus(key);
  }

  function chips(state, title, tone, verb) {
    const rows = own.filter((row) => row.value === state);
    return rows.length > 0 && html`<div class="chips" role="group" aria-label=${title}>
      <span class="edit-label">${title}</span>
      ${rows.map(({ key, name }) => html`<span key=${key} data-focus=${key}><${Chip} tone=${tone}
        removeLabel="${verb} ${name}" onRemove=${() => remove(key)}>${name}<//></span>`)}
    </div>`;
  }

  return html`<${Card} title="Classes" subtitle="A cancel takes an inherited class away.">
    <div class="stack">
      ${chips(GIVEN, "Given", "accent", "Remove class")}
      ${chips(CANCELLED, "Cancelled", "bad struck", "Stop cancelling")}
      <${Adder} noun="class" options=${known} suggest=${suggestClasses} onAdd=${declare(GIVEN)}
        other=${{ text: "Cancel it", onAdd: declare(CANCELLED) }} />
      <${InheritedList} noun="classes" rows=${handedDown}>${({ key, name, value }) => html`
        <span class="grow"><span class="name">${name}</span> <${Source} of=${value} /></span>
        <${Button} small label="Cancel ${name}" onClick=${() => cancel(key)}>Cancel<//>
      `}<//>
    </div>
  <//>`;
}
