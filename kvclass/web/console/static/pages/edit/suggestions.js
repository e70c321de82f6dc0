// Completion, as far as the token may ask. Each takes the typed text and gives options.
import { api, session, valuesOf } from "../../shell.js";

const MOST = 20;

export async function suggestGroups(text, signal) {
  if (!session.reads) {
    return api.get("/node", { kind: "group", view: "names", limit: 1000 }, signal);
  }
  const q = `name:/${text.replace(/[!-/:-@[-^`{-~]/g, "\\$&") || "."}/`;
  return api.get("/search", { q, kind: "group", view: "names", limit: MOST }, signal);
}

export const suggestClasses = async (text, signal) =>
  session.listsClasses ? valuesOf("class")(text, signal) : [];

export const suggestEnvironments = async (text, signal) =>
  session.reads ? valuesOf("environment")(text, signal) : [];

export async function suggestAttributes(prefix, signal) {
  if (!session.reads) return [];
  const found = await api.get("/search/fields", { prefix, limit: 50 }, signal);
  return found.field
    .filter(({ kind, name }) => kind === "attribute" && !name.includes("."))
    .map((field) => field.name);
}
