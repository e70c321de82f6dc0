// Search terms that mean exactly the given field and value, whatever characters those hold.
import { plain } from "./json.js";

const OPERATOR = /^(AND|OR|NOT)$/;

const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

export function quoteValue(value) {
  const text = plain(value);
  return /^\w[\w.:@-]*$/.test(text) && !OPERATOR.test(text) ? text : quoted(text);
}

export const quoteField = (field) =>
  /^\w[\w.-]*$/.test(field) && !OPERATOR.test(field) ? field : quoted(field);

export const term = (field, value) => `${quoteField(field)}:${quoteValue(value)}`;

/** A query that all of the given ones must hold. */
export function allOf(...queries) {
  const parts = queries.map((query) => query?.trim()).filter(Boolean);
  const bracketed = (part) => (parts.length > 1 && /\bOR\b/.test(part) ? `(${part})` : part);
  return parts.map(bracketed).join(" ");
}
