import { useEffect, useLoad } from "../../shell.js";

const REFRESH_MS = 30_000;

/** A live load that also repeats now and then: facts, silence and reports make no revision. */
export function useFresh(load, deps, options) {
  const state = useLoad(load, deps, { live: true, ...options });
  useEffect(() => {
    const timer = setInterval(() => document.hidden || state.reload(), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  return state;
}

export const totalOf = (reply) => Number(reply.headers.get("X-Kvclass-Total"));
