// Reads the gateway's OpenAPI document.
import { url } from "../../shell.js";

// By the first part of a route's path.
const SECTIONS = {
  "Nodes": ["node", "inherited", "retired"],
  "Classes and attributes": ["class", "attribute", "host-list"],
  "Lookups": ["enc", "cfengine", "salt", "terraform", "inventory"],
  "Search and reports": ["search", "report", "lint"],
  "History and changes": ["history", "watch", "change", "policy"],
  "Puppet code and runs": ["environment", "puppet", "run"],
  "Jobs and webhooks": ["queue", "job", "handler", "work", "webhook"],
  "Access": ["token", "person", "session", "whoami", "freeze", "audit"],
  "The whole fleet": ["batch", "import", "drift", "export", "backup", "restore", "check"],
  "Compatible APIs": ["classifier-api", "api", "v1"],
  "The gateway": [],
};
const TITLES = Object.keys(SECTIONS);

const sectionOf = (route) =>
  TITLES.find((title) => SECTIONS[title].includes(route.split("/")[1])) ?? TITLES.at(-1);

export const referenceName = ({ $ref }) => $ref?.split("/").at(-1);

export function resolve(spec, part) {
  if (!part.$ref) return part;
  const [section, name] = part.$ref.split("/").slice(-2);
  return spec.components[section][name];
}

export function operationsOf(spec) {
  return Object.entries(spec.paths).flatMap(([route, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      route,
      method: method.toUpperCase(),
      section: sectionOf(route),
      parameters: operation.parameters.map((parameter) => resolve(spec, parameter)),
    })));
}

/** `[title, operations]` for the operations that hold every word of `text`. */
export function sectionsMatching(operations, text) {
  const words = text.toLowerCase().split(/\s+/);
  const found = operations.filter(({ method, route, summary, parameters }) => {
    const names = parameters.map((parameter) => parameter.name);
    const all = [method, route, summary, ...names].join(" ").toLowerCase();
    return words.every((word) => all.includes(word));
  });
  return TITLES.map((title) => [title, found.filter(({ section }) => section === title)])
    .filter(([, members]) => members.length);
}

export const hasDryRun = ({ parameters }) => parameters.some(({ name }) => name === "dry_run");

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** A write is given as a dry run where it has one, so that trying the line changes nothing. */
export function curlLine(operation, { withToken }) {
  const { method, route, parameters, requestBody } = operation;
  const examples = (place) => Object.fromEntries(parameters
    .filter((parameter) => parameter.in === place && parameter.required)
    .map(({ name, example }) => [name, example ?? name.toUpperCase()]));
  const filled = route.replace(/\{(\w+)\}/g, (_, name) => examples("path")[name]);
  const query = { ...examples("query"), dry_run: hasDryRun(operation) || null };
  const [type] = requestBody?.required ? Object.keys(requestBody.content) : [];
  const file = type === "application/json" ? "body.json" : "FILE";
  const start = ["curl", operation["x-endless"] && "-N", method !== "GET" && `-X ${method}`];
  return [
    [...start, quoted(location.origin + url(filled, query))].filter(Boolean).join(" "),
    withToken && '-H "Authorization: Bearer $KVCLASS_TOKEN"',
    type && `-H ${quoted(`Content-Type: ${type}`)} --data-binary @${file}`,
  ].filter(Boolean).join(" \\\n  ");
}
