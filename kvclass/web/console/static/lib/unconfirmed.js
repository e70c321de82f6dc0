// Saves whose reply was lost. Before one is sent again, the gateway is asked whether it was made.
import { api } from "./api.js";
import { stringify } from "./json.js";
import { session } from "./session.js";

const unconfirmed = new Map();

const keyOf = ({ method, path, query, body }) => stringify([method, path, query ?? null, body ?? null]);

/** `preview` is the dry run's reply. `isStored` says that the save was to leave a stored change. */
export function noteIfUnconfirmed(write, error, { preview, comment, isStored }) {
  if (!["unreachable", "outcome-unknown"].includes(error.code) && ![502, 504].includes(error.status)) return;
  const since = new Date(preview.headers.get("Date"));
  unconfirmed.set(keyOf(write), { since, comment, isStored });
}

/** A reply in place of the lost one if that save was made, or else null. */
export async function madeAfterAll(write) {
  const sent = unconfirmed.get(keyOf(write));
  if (!sent) return null;
  const data = await (sent.isStored ? storedChange(sent) : sameFleet(write));
  unconfirmed.delete(keyOf(write));
  return data && { data, warnings: [], wasLost: true };
}

async function storedChange({ since, comment }) {
  const isIt = (change) =>
    change.actor === session.name && change.comment === comment && new Date(change.created) >= since;
  return (await api.get("/change")).find(isIt) ?? null;
}

async function sameFleet({ method, path, query, body }) {
  try {
    const { data } = await api.request(method, path, { query: { ...query, dry_run: true }, body });
    return data.changed ? null : data;
  } catch (error) {
    if (error.status === 404 && (method === "DELETE" || path.endsWith("/rename"))) return {};
    if (error.status >= 400 && error.status < 500) return null;
    throw error;
  }
}
