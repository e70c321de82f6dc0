// What the draft's parents would hand down, as the gateway resolves it.
import { api, json, session, useDebounced, useLoad, useMemo } from "../../shell.js";
import { GIVEN, PARENTS, rowsOf, slot } from "./draft.js";

const NOTHING = { slots: new Map(), matched: [], missing: [], usesDefault: false };

/**
 * `slots` is a Map to `{value, source, merged}`, where `merged` is what the node gets if its own
 * value is merged with this one. Also gives the `matched` groups, the parents that are `missing`,
 * and `usesDefault`.
 */
export function useInherited(id, { draft, etag }) {
  const [kind, parent] = [draft.get(slot("kind")), draft.get(PARENTS)];
  const mergeable = rowsOf(draft, "attribute")
    .filter(({ value }) => ["list", "hash"].includes(json.typeOf(value)))
    .map(({ name, value }) => [name, value]);
  const asked = json.stringify({ node_id: id, kind, parent, attribute: json.fromEntries(mergeable) });
  const settled = useDebounced(asked);

  async function load(signal) {
    const request = { body: json.parse(settled), signal, reads: true };
    return (await api.request("POST", "/inherited", request)).data;
  }
  const enabled = session.reads || (Boolean(id) && session.mayEditNode(id));
  const { data, error, reload } = useLoad(load, [settled, etag], { enabled, live: true });
  return { ...useMemo(() => (data ? arranged(data) : NOTHING), [data]), error, reload };
}

function arranged({ parent, matched, missing, inherited, merged }) {
  const slots = new Map(inherited.map(({ field, name, parameter, value, source }) => [
    field === "environment" ? slot(field)
      : parameter ? slot("parameter", name, parameter) : slot(field, name),
    {
      value: field === "class" ? GIVEN : value,
      source: source.join(", "),
      merged: field === "attribute" ? json.get(merged, name) : undefined,
    },
  ]));
  return { slots, matched, missing, usesDefault: !matched.length && parent[0] === "default" };
}
