// Follows the fleet's revision and the store's state, with one /watch stream a tab.
import { api, handlers, url } from "./api.js";
import { useEffect, useState } from "./preact.js";
import { session } from "./session.js";
import { createStore } from "./store.js";

// Together these mean that silence is noticed within 10 s.
const POLL_MS = 4000;
const POLL_LIMIT_MS = 5000;
const THROTTLE_MS = 1000;

const revision = createStore(null);
const status = createStore({
  link: "connecting", store: "current", writesFail: null, freeze: null, oldLoads: 0,
});
let lastHeard = null;

/** Counts the outages that have ended. */
export const recoveries = createStore(0);

/** When the gateway last showed that it was current. */
export const heardAt = () => lastHeard;

/** Says that a part of the page is out of date, until the function that it gives is called. */
export function markOld() {
  const count = (step) => status.update({ oldLoads: status.get().oldLoads + step });
  count(1);
  return () => count(-1);
}

function report(state) {
  const hasRecovered = state.store === "current" && status.get().store !== "current";
  if (state.store === "current") lastHeard = new Date().toISOString();
  status.update(state);
  if (hasRecovered) recoveries.set(recoveries.get() + 1);
}

/**
 * `link` is live, polling, connecting or offline; `store` is current, loading or away.
 * `writesFail` says why a current store takes no writes.
 */
export const useStatus = status.use;

/** True while a freeze refuses this caller's writes, as it does all but an admin's. */
export const useFrozen = () => Boolean(useStatus().freeze) && !session.isAdmin;

function reach(number) {
  if (number !== null && number !== revision.get()) revision.set(number);
}

// The first reply tells where we start. Our own writes need not wait for their event.
handlers.sawRevision = (number, wrote) => {
  if (revision.get() === null || (wrote && number > revision.get())) reach(number);
};

/** The fleet's revision. It changes at most once in `every` ms, and never when that is null. */
export function useRevision(every = THROTTLE_MS) {
  const [shown, show] = useState(revision.get());
  useEffect(() => {
    if (every === null) return undefined;
    let timer = null;
    let shownAt = -Infinity;
    const flush = () => {
      [timer, shownAt] = [null, performance.now()];
      show(revision.get());
    };
    show(revision.get());
    const stop = revision.subscribe(() => {
      timer ??= setTimeout(flush, Math.max(0, shownAt + every - performance.now()));
    });
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [every]);
  return shown;
}

/** Runs while the tab is visible: a browser allows six connections to a host, over all tabs. */
export function followWhileVisible() {
  let stop = null;
  const adjust = () => {
    stop?.();
    stop = document.hidden ? null : follow();
  };
  adjust();
  document.addEventListener("visibilitychange", adjust);
  return () => {
    document.removeEventListener("visibilitychange", adjust);
    stop?.();
  };
}

// Freezes and outages make no events, so they are polled for. So is the revision, for scopes that
// may not watch. The stream is opened only after a good poll, which also finds a lapsed sign-in.
function follow() {
  let [stream, timer, stopped, polled] = [null, null, false, null];

  async function poll() {
    const found = await readStatus();
    if (stopped) return;
    const { number = null, ...state } = found;
    const isUp = state.store === "current";
    // A stream can die in silence. Then it has not brought what the poll before this one found.
    if (stream && (state.store === "unreachable" || stream.revision < polled)) {
      stream.close();
      stream = null;
    }
    polled = number;
    if (number > revision.get()) reach(number);
    if (isUp && session.reads && !stream) stream = openStream(() => (stream = null));
    if (stream?.readyState !== EventSource.OPEN) {
      reach(number);
      state.link = !isUp ? "offline" : session.reads ? "connecting" : "polling";
    }
    report(state);
    timer = setTimeout(poll, POLL_MS);
  }

  poll();
  return () => {
    stopped = true;
    clearTimeout(timer);
    stream?.close();
  };
}

/** For a page that has just changed the freeze, and should not wait for the next poll. */
export async function refreshStatus() {
  const { number, ...state } = await readStatus();
  report(state);
}

async function readStatus() {
  const signal = AbortSignal.timeout(POLL_LIMIT_MS);
  const read = (route) => api.read(route, {}, signal);
  try {
    const { store, detail = null } = (await read("/readyz")).data;
    if (store !== "current" && store !== "writes-fail") return { store, writesFail: null };
    const { data, revision: number } = await read("/freeze");
    return { store: "current", writesFail: detail, number, freeze: data.frozen ? data : null };
  } catch (error) {
    return { store: error.status === 503 ? "away" : "unreachable", writesFail: null };
  }
}

function openStream(onClosed) {
  const stream = new EventSource(url("/watch"));
  for (const kind of ["ready", "change", "reset"]) {
    stream.addEventListener(kind, (event) => {
      status.update({ link: "live" });
      stream.revision = JSON.parse(event.data).revision;
      reach(stream.revision);
    });
  }
  stream.onerror = () => {
    stream.close();
    status.update({ link: "connecting" });
    onClosed();
  };
  return stream;
}
