import { api } from "../lib/api.js";
import { useDebounced, useLoad } from "../lib/hooks.js";
import { html, useState } from "../lib/preact.js";
import { Combobox } from "./combobox.js";

const QUESTIONS = {
  class: { field: "class", kind: "all" },
  host: { field: "name", kind: "host" },
  node: { field: "name", kind: "all" },
};

/** A Combobox that suggests the names `of` a class, host or node. It needs the `read` scope. */
export function NameInput({ of, value, ...rest }) {
  const [isWanted, setWanted] = useState(false);
  const prefix = useDebounced(value.trim());
  const { data } = useLoad(
    (signal) => api.get("/search/values", { ...QUESTIONS[of], prefix }, signal),
    [of, prefix],
    { enabled: isWanted },
  );
  return html`<${Combobox} value=${value} options=${data?.value.map((found) => found.value)}
    onFocus=${() => setWanted(true)} ...${rest} />`;
}
