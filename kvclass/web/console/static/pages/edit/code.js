// What is known of the Puppet code of the node's environment.
import { api, html, path, session, useLoad } from "../../shell.js";
import { slot } from "./draft.js";

const NONE = new Map();

/** The environment's classes by name, each with `description` and a Map `parameter`. */
export function useCode(draft, inherited) {
  const key = slot("environment");
  const name = draft.get(key) || inherited.slots.get(key)?.value || "production";
  const list = (signal) => api.get("/environment", {}, signal);
  const known = useLoad(list, [], { enabled: session.reads }).data ?? [];
  const enabled = known.some((each) => each.environment === name);
  const load = async (signal) => classesOf(await api.get(path`/environment/${name}`, {}, signal));
  return useLoad(load, [name], { enabled }).data ?? NONE;
}

const classesOf = (code) => new Map(Object.entries(code.class).map(([name, each]) =>
  [name, { ...each, parameter: new Map(Object.entries(each.parameter ?? {})) }]));

export const parametersOf = (code, owner) => code.get(owner?.toLowerCase())?.parameter ?? NONE;

const signature = (parameter) => [
  parameter.type ?? "Any",
  parameter.default === undefined ? "required" : `default ${parameter.default}`,
].join(", ");

export const classOptions = (code) =>
  [...code].map(([value, { description }]) => ({ value, details: [description] }));

export const parameterOptions = (code, owner) =>
  [...parametersOf(code, owner)].map(([value, each]) =>
    ({ value, details: [signature(each), each.description] }));

const EMPTY = { Array: [], Tuple: [], Hash: {}, Struct: {}, Boolean: false, Integer: 0 };

/** An empty value of the parameter's type, so that its editor opens as the right kind. */
export function emptyValue(parameter) {
  const kind = parameter?.type?.match(/^(?:Optional\[)?(\w+)/)?.[1];
  return Object.hasOwn(EMPTY, kind) ? EMPTY[kind] : "";
}

export const About = ({ parameter }) => html`
  <div class="hint edit-signature">${signature(parameter)}</div>
  ${parameter.description && html`<div class="hint">${parameter.description}</div>`}
`;
