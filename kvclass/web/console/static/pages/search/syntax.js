// Enough of the query language to help while it is typed. The gateway has the last word.

// An open quote or regex runs to the end of the text.
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const REGEX = String.raw`/(?:[^/\\]|\\.)*/`;
const FIELD = String.raw`${QUOTED}|[^\s()":/\-][^\s()":]*`;
const VALUE = String.raw`(?:(?:[<>]=?)?${QUOTED}|${REGEX}|(?<open>(?:[<>]=?)?".*|/.*))?[^\s()]*`;
const TOKEN = new RegExp(
  String.raw`(?<sign>[()\-]|(?:AND|OR|NOT)(?![^\s()]))|(?=\S)(?:(?<field>${FIELD}):)?${VALUE}`,
  "gs",
);
const STATES = ["unclassified", "default", "failing", "behind", "applied"];
export const AGES = new Set(["seen", "last_run.age", "looked_up", "created"]);

const unquoted = (text) =>
  text.startsWith('"') ? text.slice(1).replace(/\\(["\\])|"$/g, "$1") : text;

/** Brackets and operators have `sign`; terms have `value`, and may have `field`. */
function tokensOf(text) {
  return [...text.matchAll(TOKEN)].map(({ 0: whole, index: start, groups }) => {
    const valueStart = start + (groups.field ? groups.field.length + 1 : 0);
    const end = start + whole.length;
    const field = groups.field && unquoted(groups.field);
    return { ...groups, field, start, valueStart, end, value: text.slice(valueStart, end) };
  });
}

function lackOf({ sign, field, value, open }) {
  if (sign) return null;
  if (open) return open.startsWith("/") ? "the regex's closing /" : "a closing quote";
  if (AGES.has(field) && /^([<>]=?[\d.]*)?$/.test(value)) return "an age, such as >2h";
  if (field === "is" && STATES.some((state) => state !== value && state.startsWith(value))) {
    return STATES.join(" or ");
  }
  if (field !== undefined && value.endsWith(",")) return "another value";
  return /^([<>]=?)?$/.test(value) ? "a value" : null;
}

/** `finished` can be searched for already; `lacks` names what the rest waits for, if anything. */
export function progressOf(text) {
  const tokens = tokensOf(text);
  const halfTyped = tokens.find(lackOf);
  const kept = halfTyped ? tokens.slice(0, tokens.indexOf(halfTyped)) : [...tokens];
  while (kept.at(-1)?.sign && kept.at(-1).sign !== ")") kept.pop();
  const count = (sign) => kept.filter((token) => token.sign === sign).length;
  const unclosed = Math.max(0, count("(") - count(")"));
  const finished = text.slice(0, kept.at(-1)?.end ?? 0).trim() + ")".repeat(unclosed);
  if (halfTyped) return { finished, lacks: lackOf(halfTyped) };
  if (kept.length < tokens.length) return { finished, lacks: "another term" };
  return { finished, lacks: unclosed ? "a closing bracket" : null };
}

/**
 * What to complete at the caret: a value of `field`, or without one a field. A completion replaces
 * the text from `start` to `end`. Null inside a regex, a glob or a comparison.
 */
export function placeAt(text, caret) {
  const token = tokensOf(text).find(({ start, end }) => start < caret && caret <= end);
  if (!token || ["(", "-"].includes(token.sign)) return { prefix: "", start: caret, end: caret };
  if (token.sign) return null;
  const { field, start, valueStart } = token;
  const inField = field !== undefined && caret < valueStart;
  const typed = text.slice(inField ? start : valueStart, caret);
  if (inField) return { prefix: unquoted(typed), start, end: valueStart };
  if (field === "" || (!AGES.has(field) && /^[<>/]|^[^"]*\*/.test(typed))) return null;
  return { field, prefix: unquoted(typed), start, end: token.open ? caret : token.end };
}

/** The other terms, if they all must hold together with the one at `place`; else nothing. */
export function restOf(text, { start, end }) {
  if (tokensOf(text).some(({ sign }) => sign === "OR" || sign === "(")) return "";
  const sides = [text.slice(0, start), text.slice(end).replace(/^\s*AND\b/, "")];
  return sides.map((side) => progressOf(side).finished).join(" ").trim();
}

export const fieldsOf = (text) => tokensOf(text).map(({ field }) => field).filter(Boolean);
