// Turns a revision's `change` items into what a person would say of them.
import { entries, get, keys, REDACTED, same, stringify } from "./json.js";

const SUBJECTS = { node_id: "node", class_id: "class", attribute_id: "attribute" };
const NAME_LISTS = ["class", "cancel", "unset", "matched"];

/**
 * Gives `{subject, event, names, lines, from}` for each set of things that changed alike.
 * A line is `{field, name, before, after}`; a name in a list has the value true.
 */
export function summarise(change) {
  const groups = new Map();
  for (const { name, ...described } of withRenamesFolded(change).flatMap(describe)) {
    const key = stringify(described);
    if (!groups.has(key)) groups.set(key, { ...described, names: [] });
    groups.get(key).names.push(name);
  }
  return [...groups.values()];
}

// A rename is stored as a deletion, a creation and a note that ties them.
function withRenamesFolded(change) {
  let items = change;
  for (const note of change.filter((item) => item.renamed)) {
    const gone = items.find((item) => item.node_id === note.before && item.after === null);
    const come = items.find((item) => item.node_id === note.after && item.before === null);
    const sides = gone && come ? { before: gone.before, after: come.after } : {};
    const others = items.filter((item) => ![note, gone, come].includes(item));
    items = [{ node_id: note.after, from: note.before, ...sides }, ...others];
  }
  const ends = new Set(items.map((item) => item.renamed_from));
  return items
    .filter((item) => !(item.renamed_to && ends.has(item.class_id)))
    .map((item) => item.renamed_from ? { class_id: item.class_id, from: item.renamed_from }
      : item.renamed_to ? { class_id: item.renamed_to, from: item.class_id } : item);
}

function describeStaged({ staged_id: name, before, after }) {
  const event = before === null ? "staged" : after === null ? "ended" : "updated";
  const named = (event, lines) => (name) => ({ subject: "node", event, name, lines });
  return [
    { subject: "change", event, name, lines: [] },
    ...(after?.edit ?? []).flatMap((edit) =>
      edit.node.map(named("staged", differences(edit.before, edit.after, true)))),
    ...(after?.reached ?? []).map(named("reached", [])),
  ];
}

function describe(item) {
  if (item.staged_id) return describeStaged(item);
  const key = Object.keys(SUBJECTS).find((each) => each in item);
  if (!key) return { subject: "store", event: "repaired", name: "The store", lines: [] };
  const { before, after, from } = item;
  const [come, gone] = item.retired ? ["reinstated", "retired"] : ["created", "deleted"];
  const event = from ? "renamed" : before === null ? come : after === null ? gone : "";
  const lines = differences(before, after, !event);
  if (event !== come && event !== gone) {
    return { subject: SUBJECTS[key], event, name: item[key], from, lines };
  }
  const { kind } = before ?? after;
  const rest = lines.filter((line) => line.field !== "kind");
  return { subject: SUBJECTS[key], kind, event, name: item[key], lines: rest };
}

function differences(before, after, isEdit) {
  const [old, now] = [declarations(before), declarations(after)];
  return [...new Set([...old.keys(), ...now.keys()])]
    .map((key) => {
      const [field, name] = JSON.parse(key);
      return { field, name, before: old.get(key), after: now.get(key) };
    })
    .filter((line) => !same(line.before, line.after) || (isEdit && line.before === REDACTED))
    .concat(reordering(before?.matched ?? [], after?.matched ?? []));
}

// Among rule groups, as among parents, a later one wins.
function reordering(before, after) {
  const among = (names, others) => names.filter((name) => others.includes(name));
  if (same(among(before, after), among(after, before))) return [];
  return [{ field: "rule_order", name: null, before, after }];
}

function declarations(document) {
  const found = new Map();
  const add = (field, name, value) => found.set(JSON.stringify([field, name]), value);
  for (const [field, given] of entries(document)) {
    if (Object.hasOwn(SUBJECTS, field) || given === null || same(given, [])) continue;
    if (NAME_LISTS.includes(field)) {
      given.forEach((name) => add(field, name, true));
    } else if (field === "attribute") {
      entries(given).forEach(([name, value]) => add(field, name, value));
    } else if (field === "class_parameter") {
      for (const [owner, values] of entries(given)) {
        keys(values).forEach((name) => add(field, `${owner}::${name}`, get(values, name)));
      }
    } else {
      add(field, null, given);
    }
  }
  return found;
}
