// Completion, as far as the token may ask. Each takes the typed text and gives options.
import { api, json, plural, session, useDebounced, useLoad } from "../../shell.js";

const MOST = 20;

/** Nothing is asked for until the box is `active`. A failure only means no suggestions. */
export function useSuggestions(suggest, text, active) {
  const typed = useDebounced(text.trim());
  const enabled = Boolean(suggest) && active;
  return useLoad((signal) => suggest(typed, signal), [typed], { enabled }).data ?? [];
}

async function values(field, prefix, signal) {
  const found = await api.get("/search/values", { field, prefix }, signal);
  return found.value.map(({ value, count }) =>
    ({ value: json.plain(value), hint: plural(count, "host") }));
}

export async function suggestGroups(text, signal) {
  if (!session.reads) {
    return api.get("/node", { kind: "group", view: "names", limit: 1000 }, signal);
  }
  const q = `name:/${text.replace(/[!-/:-@[-^`{-~]/g, "\\$&") || "."}/`;
  return api.get("/search", { q, kind: "group", view: "names", limit: MOST }, signal);
}

export const suggestClasses = async (text, signal) =>
  session.listsClasses ? values("class", text, signal) : [];

export const suggestEnvironments = async (text, signal) =>
  session.reads ? values("environment", text, signal) : [];

export async function suggestAttributes(prefix, signal) {
  if (!session.reads) return [];
  const found = await api.get("/search/fields", { prefix, limit: 50 }, signal);
  return found.field
    .filter(({ kind, name }) => kind === "attribute" && !name.includes("."))
    .map((field) => field.name);
}
