import { html, useState } from "../lib/preact.js";
import { useSuggestions, valuesOf } from "../lib/suggestions.js";
import { Combobox } from "./combobox.js";

const SUGGEST = {
  class: valuesOf("class", { kind: "all" }),
  host: valuesOf("name", { kind: "host" }),
  node: valuesOf("name", { kind: "all" }),
};

/** A Combobox that suggests the names `of` a class, host or node. It needs the `read` scope. */
export function NameInput({ of, value, ...rest }) {
  const [isWanted, setWanted] = useState(false);
  const options = useSuggestions(SUGGEST[of], value, isWanted, [of]);
  return html`<${Combobox} value=${value} options=${options.map((found) => found.value)}
    onFocus=${() => setWanted(true)} ...${rest} />`;
}
