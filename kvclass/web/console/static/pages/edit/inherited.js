// What the draft's parents would hand down: a Map from slots to `{value, source}`.
import { api, json, path, session, useLoad, useRef } from "../../shell.js";
import { GIVEN, PARENTS, slot, toDraft } from "./draft.js";

const DEFAULT_GROUP = "default";
const NOTHING = { slots: new Map(), matched: [], missing: [], usesDefault: false };

/** Also gives the `matched` groups, the parents that are `missing`, and `usesDefault`. */
export function useInherited(id, { base, draft, etag }) {
  const [parents, isHost] = [draft.get(PARENTS), draft.get(slot("kind")) === "host"];
  const replies = useRef(new Map()).current;

  // Reordering asks for nothing anew.
  function get(route) {
    const key = `${etag} ${route}`;
    if (!replies.has(key)) {
      replies.set(key, api.get(route));
      replies.get(key).catch(() => replies.delete(key));
    }
    return replies.get(key);
  }

  const node = { id: etag && id, base, parents, isHost };
  const load = () => (session.reads ? fromExplanations : fromEntries)(node, get);
  const state = useLoad(load, [json.stringify(parents), isHost, etag]);
  return { ...NOTHING, ...state.data, error: state.error, reload: state.reload };
}

async function fromExplanations({ id, parents, isHost }, get) {
  const explain = (name) => get(path`/node/${name}/explain`);
  const [known, own] = await Promise.all([
    existing([...parents, DEFAULT_GROUP], [DEFAULT_GROUP]),
    id && isHost ? explain(id) : null,
  ]);
  const matched = (own?.ancestry[0].parent ?? [])
    .filter(({ node_id: name, link }) => link === "matched" && !parents.includes(name))
    .map((parent) => parent.node_id);
  const sources = [...matched, ...parents.filter((name) => known.nodes.has(name))];
  const usesDefault = isHost && !matched.length && !parents.length && known.groups.size > 0;
  const layers = await Promise.all((usesDefault ? [DEFAULT_GROUP] : sources).map(explain));
  const slots = new Map();
  for (const [key, item] of layers.flatMap(itemsOf)) {
    if (item.state === "cancelled" || item.state === "unset") slots.delete(key);
    else if (item.winner) {
      const value = item.state === "member" ? GIVEN : item.value;
      slots.set(key, { value, source: item.winner.node_id });
    }
  }
  return { slots, matched, usesDefault, missing: parents.filter((name) => !known.nodes.has(name)) };
}

const itemsOf = (explained) => [
  ...explained.class.map((item) => [slot("class", item.name), item]),
  ...explained.attribute.map((item) => [slot("attribute", item.name), item]),
  ...explained.class_parameter.map((item) => [slot("parameter", item.name, item.parameter), item]),
  ...(explained.environment ? [[slot("environment"), explained.environment]] : []),
];

async function existing(nodes, groups) {
  const among = async (names, kind) => {
    const q = `name:${names.map((name) => JSON.stringify(name)).join(",")}`;
    return new Set(await api.get("/search", { q, kind, view: "names" }));
  };
  const found = await Promise.all([among(nodes, "all"), among(groups, "group")]);
  return { nodes: found[0], groups: found[1] };
}

// A `node:` token may not read the parents that an admin gave, only what its node gets from them.
async function fromEntries({ id, base, parents }, get) {
  const entry = async (name) => [...toDraft(await get(path`/node/${name}`))];
  const stored = id ? base.get(PARENTS) : [];
  const added = parents.filter((name) => !stored.includes(name) && session.mayReadNode(name));
  const own = id ? (await entry(id)).filter(([key]) => !base.has(key)) : [];
  const layers = await Promise.all(added.map(entry));
  return { slots: new Map([own, ...layers].flat().map(([key, value]) => [key, { value }])) };
}
