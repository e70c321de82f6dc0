// Joins two edits of the same base, slot by slot.
import { json } from "../../shell.js";
import { changesBetween, PARENTS, sameValue, withSlot } from "./draft.js";

/** In a conflict the draft keeps my value, and `both` is a way to keep the two sides' parents. */
export function merge(base, mine, theirs) {
  let draft = theirs;
  const conflicts = [];
  for (const { key, before, after } of changesBetween(base, mine)) {
    const their = theirs.get(key);
    // A marker that still stands may hide a new value.
    const isUntouched = sameValue(before, their) && their !== json.REDACTED;
    let value = after;
    if (!isUntouched && !sameValue(after, their)) {
      const { joined, isCertain } = key === PARENTS ? joinParents(before, after, their) : {};
      if (isCertain) value = joined;
      else conflicts.push({ key, mine: after, theirs: their, both: joined });
    }
    draft = withSlot(draft, key, value);
  }
  return { draft, conflicts };
}

// Order decides who wins, so the result is certain only if one side did nothing but remove.
function joinParents(base, mine, theirs) {
  const kept = (list) =>
    list.filter((name) => !base.includes(name) || (mine.includes(name) && theirs.includes(name)));
  const [old, my, their] = [base, mine, theirs].map(kept);
  if (json.same(old, their) || json.same(my, their)) return { joined: my, isCertain: true };
  if (json.same(old, my)) return { joined: their, isCertain: true };
  const joined = [...new Set([...their, ...my])];
  return json.same(joined, my) || json.same(joined, their) ? {} : { joined };
}
