// A node's declarations as a flat Map from slots to values. A slot is what one decision covers:
// a class is given or cancelled, and an attribute set or unset, in the same slot.
import { json } from "../../shell.js";

export const UNSET = Symbol("unset");
export const GIVEN = "given";
export const CANCELLED = "cancelled";

export const slot = (...parts) => JSON.stringify(parts);
export const partsOf = (key) => JSON.parse(key);
export const PARENTS = slot("parent");

export const sameValue = (a, b) => a === b || (a !== UNSET && b !== UNSET && json.same(a, b));

/** Keys that the form does not know, such as `meta`, each get a slot and so come back whole. */
export function toDraft(declared) {
  const {
    node_id: _, class: given = [], cancel = [], attribute, unset = [], class_parameter: parameters,
    priority, ...others
  } = declared;
  return new Map([
    ...Object.entries(others).map(([key, value]) => [slot(key), value]),
    ...(priority ? [[slot("priority"), String(priority)]] : []),
    ...given.map((name) => [slot("class", name), GIVEN]),
    ...cancel.map((name) => [slot("class", name), CANCELLED]),
    ...json.entries(attribute).map(([name, value]) => [slot("attribute", name), value]),
    ...unset.map((name) => [slot("attribute", name), UNSET]),
    ...json.entries(parameters).flatMap(([owner, values]) =>
      json.entries(values).map(([name, value]) => [slot("parameter", owner, name), value])),
  ]);
}

export function toDocument(draft) {
  const document = {};
  for (const [key, value] of draft) {
    const [section, name] = partsOf(key);
    if (name === undefined) document[section] = section === "priority" ? Number(value) : value;
  }
  const holding = (section, wanted) =>
    rowsOf(draft, section).filter((row) => row.value === wanted).map((row) => row.name);
  const hash = (rows) => json.fromEntries(rows.map(({ name, value }) => [name, value]));
  const parameters = rowsOf(draft, "parameter");
  const owners = [...new Set(parameters.map((row) => row.owner))];
  return {
    ...document,
    class: holding("class", GIVEN),
    cancel: holding("class", CANCELLED),
    attribute: hash(rowsOf(draft, "attribute").filter((row) => row.value !== UNSET)),
    unset: holding("attribute", UNSET),
    class_parameter: json.fromEntries(
      owners.map((owner) => [owner, hash(parameters.filter((row) => row.owner === owner))]),
    ),
  };
}

/** One section of a Map by slots. `owner` is a parameter's class. */
export function rowsOf(slots, section) {
  return [...slots].flatMap(([key, value]) => {
    const [found, ...names] = partsOf(key);
    if (found !== section) return [];
    return [{ key, value, name: names.at(-1), owner: names.at(-2), label: names.join("::") }];
  });
}

/** `undefined` empties the slot. */
export function withSlot(draft, key, value) {
  const next = new Map(draft);
  if (value === undefined) next.delete(key);
  else next.set(key, value);
  return next;
}

export const changesBetween = (old, next) =>
  [...new Set([...old.keys(), ...next.keys()])]
    .map((key) => ({ key, before: old.get(key), after: next.get(key) }))
    .filter(({ before, after }) => !sameValue(before, after));
