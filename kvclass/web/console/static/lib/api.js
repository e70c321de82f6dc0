// Requests to the gateway's public API.
import { parse, stringify } from "./json.js";
import { queryString } from "./links.js";
import { withoutJargon } from "./remedies.js";

// The parent of /ui/, so that a proxy may serve the gateway under a prefix.
const ROOT = new URL("..", document.baseURI);

const READ_LIMIT_MS = 30_000;
const WRITE_LIMIT_MS = 60_000;

/** Set by the modules that build on this one. */
export const handlers = { signInAgain: null, sawRevision: null, shownAs: null };

/** A problem document. `status` is 0 when the gateway did not answer. */
export class ApiError extends Error {
  constructor(status, problem) {
    const said = problem.detail ?? problem.title ?? "";
    // A query's error quotes the query, which must stay as it was typed.
    super(problem.position === undefined ? withoutJargon(said) : said);
    Object.assign(this, { name: "ApiError", status, code: problem.code, problem });
  }
}

/** A template tag that encodes each name: path`/node/${id}/explain`. */
export function path(parts, ...names) {
  return names.reduce((done, name, i) => done + segment(done, name) + parts[i + 1], parts[0]);
}

function segment(before, name) {
  if (name !== "." && name !== "..") return encodeURIComponent(name);
  // A browser folds these away however they are encoded, and would ask for another route.
  if (before === "/class/") return `::${name}`;
  throw new ApiError(0, {
    code: "invalid",
    detail: `A browser cannot put the name "${name}" in a URL. Use the command line for it.`,
  });
}

export const url = (route, query) => ROOT.pathname + route.slice(1) + queryString(query);

async function request(method, route, options = {}) {
  const { response, text } = await exchange(method, route, options);
  if (response.status === 401 && options.signIn !== false) {
    await handlers.signInAgain();
    return request(method, route, options);
  }
  if (!response.ok) throw problemOf(response, text);
  const header = (name) => response.headers.get(name);
  const revision = header("X-Kvclass-Revision") && Number(header("X-Kvclass-Revision"));
  const isJson = !options.raw && text && /^application\/json\b/.test(header("Content-Type"));
  const data = isJson ? parse(text) : text;
  handlers.sawRevision?.(revision, method !== "GET" && !options.query?.dry_run);
  return {
    data,
    revision,
    status: response.status,
    headers: response.headers,
    etag: header("ETag"),
    stale: header("X-Kvclass-Stale") === "true",
    next: nextQuery(header("Link")),
    warnings: warningsOf(data, header("X-Kvclass-Warning")).map(withoutJargon),
  };
}

/** A Blob is sent as it is. `reads` marks a POST that stores nothing. */
async function exchange(method, route, { query, body, headers, ifMatch, signal, reads }) {
  const sent = body === undefined || body instanceof Blob ? body : stringify(body);
  const shownAs = route !== "/session" && handlers.shownAs?.();
  const allHeaders = {
    Accept: "application/json",
    ...(typeof sent === "string" && { "Content-Type": "application/json" }),
    ...(shownAs && { "X-Kvclass-As": encodeURIComponent(shownAs) }),
    ...(ifMatch && { "If-Match": ifMatch }),
    ...headers,
  };
  const ending = new AbortController();
  const end = () => ending.abort();
  const timer = setTimeout(end, method === "GET" ? READ_LIMIT_MS : WRITE_LIMIT_MS);
  signal?.addEventListener("abort", end);
  try {
    signal?.throwIfAborted();
    const init = { method, body: sent, headers: allHeaders, signal: ending.signal, cache: "no-store" };
    const response = await fetch(url(route, query), init);
    return { response, text: await response.text() };
  } catch (error) {
    if (signal?.aborted) throw error;
    const mayHaveWritten = method !== "GET" && !query?.dry_run && !reads;
    const advice = mayHaveWritten
      ? "The change may have been made: look before you repeat it."
      : "Check your connection, and try again.";
    throw new ApiError(0, { code: "unreachable", detail: `The gateway did not answer. ${advice}` });
  } finally {
    clearTimeout(timer);
  }
}

function problemOf({ status, statusText, headers }, text) {
  if (headers.get("Content-Type")?.includes("json") && text) {
    return new ApiError(status, parse(text));
  }
  return new ApiError(status, { code: "error", detail: `The answer was ${status} ${statusText}.` });
}

function nextQuery(link) {
  const target = link?.match(/<([^>]*)>;\s*rel="next"/)?.[1];
  return target ? Object.fromEntries(new URL(target, ROOT).searchParams) : null;
}

function warningsOf(data, header) {
  if (Array.isArray(data?.warning)) return data.warning;
  // The header is escaped as JSON text is, and a browser joins repeated ones.
  return header ? [parse(`"${header}"`)] : [];
}

export const api = {
  request,
  /** The body alone. */
  get: async (route, query, signal) => (await request("GET", route, { query, signal })).data,
  /** The whole reply: `data`, `etag`, `next`, `warnings` and so on. */
  read: (route, query, signal) => request("GET", route, { query, signal }),
};
