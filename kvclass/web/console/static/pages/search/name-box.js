import { Combobox, html, useSuggestions } from "../../shell.js";

/** A Combobox with the options of `suggest(prefix, signal)` that pass `offers(value)`. */
export function NameBox({ value, suggest, offers = () => true, ...rest }) {
  const options = useSuggestions(suggest, value).filter((option) => offers(option.value));
  return html`<${Combobox} value=${value} options=${options} ...${rest} />`;
}
