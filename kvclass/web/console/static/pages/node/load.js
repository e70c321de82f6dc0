// A node in the shape of /explain, also for tokens that may not ask for that.
import { api, json, parentNames, path, session } from "../../shell.js";

export async function loadNode(id, at, signal) {
  const route = path`/node/${id}`;
  const [declared, reply, temporary] = await Promise.all([
    api.get(route, { view: "declared", at }, signal),
    api.read(session.reads ? `${route}/explain` : route, { at }, signal),
    !session.reads && api.get(`${route}/temporary`, {}, signal),
  ]);
  const explanation = session.reads ? reply.data : { ...outline(reply.data, declared), temporary };
  const { kind, parent } = explanation.ancestry[0];
  return { id, at, kind, parent, declared, explanation, revision: reply.revision };
}

/** All that two views of one node tell: what is its own. An inherited item has no `winner`. */
function outline(entry, declared) {
  const id = entry.node_id;
  const own = (action) => ({ node_id: id, action, path: [id] });
  const item = (name, state, winner, more) => ({ name, state, winner, overrode: [], ...more });
  const setting = (name, value, isOwn, more) =>
    item(name, "set", isOwn && own("set"), { value, ...more });
  const parameters = (side) =>
    json.entries(side.class_parameter).flatMap(([name, values]) =>
      json.entries(values).map(([parameter, value]) => ({ name, parameter, value })));
  const declares = (name, key) => json.has(json.get(declared.class_parameter, name), key);

  return {
    class: [
      ...entry.class.map((name) =>
        item(name, "member", declared.class?.includes(name) && own("give"))),
      ...(declared.cancel ?? []).map((name) => item(name, "cancelled", own("cancel"))),
    ],
    attribute: [
      ...json.entries(entry.attribute).map(([name, value]) =>
        setting(name, value, json.has(declared.attribute, name))),
      ...(declared.unset ?? []).map((name) => item(name, "unset", own("unset"))),
    ],
    class_parameter: [
      ...parameters(entry).map(({ name, parameter, value }) =>
        setting(name, value, declares(name, parameter), { parameter })),
      ...parameters(declared)
        .filter(({ name }) => !entry.class.includes(name))
        .map(({ name, ...more }) => item(name, "inactive", own("set"), more)),
    ],
    environment: entry.environment &&
      setting("environment", entry.environment, Boolean(declared.environment)),
    rule: [],
    ancestry: outlineAncestry(entry, declared),
  };
}

function outlineAncestry(entry, declared) {
  const [names, chosen] = [parentNames(entry), parentNames(declared)];
  const link = (name) =>
    chosen.includes(name) ? "declared" : name === "default" ? "default" : "matched";
  const parent = names.map((name) => ({ node_id: name, link: link(name) }));
  return [
    { node_id: entry.node_id, kind: declared.kind ?? "host", parent },
    ...names.map((name) => ({ node_id: name, parent: [] })),
  ];
}
