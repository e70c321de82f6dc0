import { useLoad } from "../../shell.js";

const REFRESH_MS = 30_000;

/** A live load that also repeats now and then: facts, silence and reports make no revision. */
export const useFresh = (load, deps, options) =>
  useLoad(load, deps, { live: true, every: REFRESH_MS, ...options });

export const totalOf = (reply) => Number(reply.headers.get("X-Kvclass-Total"));
