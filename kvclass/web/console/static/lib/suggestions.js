// Options for a Combobox. A `suggest(typed, signal)` gives them for the text so far.
import { api } from "./api.js";
import { plural } from "./format.js";
import { useDebounced, useLoad } from "./hooks.js";
import { plain } from "./json.js";

/** Nothing is asked for until the box is `active`. A failure only means no suggestions. */
export function useSuggestions(suggest, text, active = true, deps = []) {
  const typed = useDebounced(text.trim());
  const enabled = Boolean(suggest) && active;
  return useLoad((signal) => suggest(typed, signal), [typed, ...deps], { enabled }).data ?? [];
}

/** A `suggest` of a search field's values, each with its number of hosts. */
export const valuesOf = (field, options) => async (prefix, signal) => {
  const found = await api.get("/search/values", { field, prefix, ...options }, signal);
  return found.value.map(({ value, count }) =>
    ({ value: plain(value), hint: plural(count, "host") }));
};
