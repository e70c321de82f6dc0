// Addresses of the console's own pages.

const encode = (text) =>
  encodeURIComponent(text).replaceAll("%3A", ":").replaceAll("%2C", ",");

/** "?a=1&b=2", without what is null, undefined or empty. */
export function queryString(query) {
  const pairs = Object.entries(query ?? {})
    .filter(([, value]) => value != null && value !== "")
    .map(([key, value]) => `${encode(key)}=${encode(value)}`);
  return pairs.length ? `?${pairs.join("&")}` : "";
}

export const to = {
  dashboard: (query) => `#/${queryString(query)}`,
  search: (q, query) => `#/search${queryString({ q, ...query })}`,
  node: (id, query) => `#/node/${encode(id)}${queryString(query)}`,
  edit: (id, query) => `#/edit/${encode(id)}${queryString(query)}`,
  newNode: (query) => `#/new${queryString(query)}`,
  classes: (query) => `#/classes${queryString(query)}`,
  class: (id, query) => `#/class/${encode(id)}${queryString(query)}`,
  changes: (query) => `#/changes${queryString(query)}`,
  change: (id) => `#/changes/${encode(id)}`,
  policy: () => "#/policy",
  history: (query) => `#/history${queryString(query)}`,
  revision: (number) => `#/history/${number}`,
  jobs: (query) => `#/jobs${queryString(query)}`,
  job: (id) => `#/jobs/${encode(id)}`,
  tokens: (query) => `#/tokens${queryString(query)}`,
  audit: (query) => `#/audit${queryString(query)}`,
  api: (query) => `#/api${queryString(query)}`,
};
