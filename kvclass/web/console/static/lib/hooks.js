import { markOld, recoveries, useRevision } from "./live.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./preact.js";

const RETRY_MS = 5000;

/**
 * Runs `load(signal)` now and whenever `deps` change; gives `{data, error, loading, reload}`.
 * Old data stays until the new arrives. `live` (true, or the least ms between two loads) loads
 * again in silence when the fleet changes. `every` (ms, or a function from the data to ms or false)
 * does so by the clock, while the tab is in view, for what changes without a revision.
 * In an outage such a load keeps its data, and the banner marks it old. Any load that an outage
 * broke is tried again.
 */
export function useLoad(load, deps, { live = false, every = false, enabled = true } = {}) {
  const [state, setState] = useState({ data: undefined, error: null, loading: enabled });
  const job = useRef({ controller: null, again: false }).current;
  const revision = useRevision(live === true ? undefined : live || null);
  job.load = load;

  async function run({ quietly = false } = {}) {
    job.controller?.abort();
    const controller = new AbortController();
    Object.assign(job, { controller, again: false });
    if (!quietly) setState((old) => (old.loading ? old : { ...old, error: null, loading: true }));
    let [data, error] = [undefined, null];
    try {
      data = await job.load(controller.signal);
    } catch (caught) {
      error = caught;
    }
    if (controller.signal.aborted) return;
    job.controller = null;
    const keepsOld = error && quietly && error.status !== 404;
    setState((old) => {
      const isOld = keepsOld && isOutage(error) && old.data !== undefined;
      return { data: keepsOld ? old.data : data, error: isOld ? null : error, loading: false, isOld };
    });
    if (job.again) run({ quietly: true });
  }

  useLayoutEffect(() => {
    job.revision = revision;
    if (enabled) run();
    else setState({ data: undefined, error: null, loading: false });
    return () => {
      job.controller?.abort();
      job.controller = null;
    };
  }, [enabled, ...deps]);

  useEffect(() => {
    if (!enabled || revision === job.revision) return;
    job.revision = revision;
    // Waits for a load under way, or a busy fleet would let none finish.
    if (job.controller) job.again = true;
    else run({ quietly: true });
  }, [revision]);

  const isBroken = state.isOld || isOutage(state.error);
  job.isDue = enabled && Boolean(live || every || isBroken);
  useEffect(() => recoveries.subscribe(() => job.isDue && run({ quietly: true })), []);
  useEffect(() => (state.isOld ? markOld() : undefined), [state.isOld]);

  const asked = typeof every === "function" ? every(state.data) : every;
  const pause = isBroken ? Math.min(asked || RETRY_MS, RETRY_MS) : asked;
  const isPolled = enabled && pause && !isRefusal(state.error);
  useEffect(() => {
    if (!isPolled) return undefined;
    const poll = () => document.hidden || job.controller || run({ quietly: true });
    const timer = setInterval(poll, pause);
    return () => clearInterval(timer);
  }, [isPolled, pause]);

  return { ...state, reload: () => run() };
}

const isOutage = (error) => error?.code === "unreachable" || [502, 503, 504].includes(error?.status);
const isRefusal = (error) => error?.status >= 400 && error.status < 500;

/** `value`, once it has stood still for `ms`. */
export function useDebounced(value, ms = 150) {
  const [settled, settle] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => settle(() => value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}
