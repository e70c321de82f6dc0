import { Combobox, html, useDebounced, useLoad } from "../../shell.js";

/** A Combobox with the options of `suggest(prefix, signal)` that pass `offers(value)`. */
export function NameBox({ value, suggest, offers = () => true, ...rest }) {
  const prefix = useDebounced(value.trim());
  const { data = [] } = useLoad((signal) => suggest(prefix, signal), [prefix]);
  const options = data.filter((option) => offers(option.value));
  return html`<${Combobox} value=${value} options=${options} ...${rest} />`;
}
