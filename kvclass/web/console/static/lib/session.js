// Who is signed in, and what their scopes allow. The gateway has the last word.
import { api, handlers } from "./api.js";
import { fitsGlob, foldClass, foldNode } from "./names.js";
import { to } from "./links.js";
import { createStore } from "./store.js";

/** `who` is the reply of GET /session. `lapsed` is true from a 401 until the next sign-in. */
export const sessionStore = createStore({ who: null, lapsed: false });

const who = () => sessionStore.get().who;
const scopes = () => who()?.scope ?? [];
const named = (kind) =>
  scopes()
    .filter((scope) => scope.startsWith(`${kind}:`))
    .map((scope) => scope.slice(kind.length + 1));
const fits = (kind, name) => named(kind).some((glob) => fitsGlob(glob, name));

export const session = {
  get name() { return who()?.name ?? ""; },
  get scopes() { return scopes(); },
  get open() { return Boolean(who()?.open); },
  get maxAffected() { return who()?.max_affected ?? null; },
  get isAdmin() { return session.open || scopes().includes("admin"); },
  get reads() { return session.isAdmin || scopes().includes("read"); },
  get enc() { return session.isAdmin || scopes().includes("enc"); },
  get classGlobs() { return named("class"); },
  get nodeGlobs() { return named("node"); },
  get hosts() { return named("host"); },
  get listsClasses() { return session.reads || named("class").length > 0; },
  /** Where a token that is for one page starts. */
  get onlyPage() {
    if (session.reads || session.createsNodes) return null;
    return session.listsClasses ? to.classes() : session.scopes.join() === "approve" && to.changes();
  },
  get createsNodes() { return session.isAdmin || named("node").length > 0; },
  get seesChanges() {
    return session.listsClasses || session.createsNodes || scopes().includes("approve");
  },
  mayEditClass: (name) => session.isAdmin || fits("class", foldClass(name)),
  mayReadClass: (name) => session.reads || session.mayEditClass(name),
  /** By name alone: the gateway also wants the node's descendants to fit. */
  mayEditNode: (name) =>
    session.isAdmin || (foldNode(name) !== "default" && fits("node", foldNode(name))),
  mayReadNode: (name) =>
    session.reads || fits("node", foldNode(name)) || session.hosts.includes(foldNode(name)),
};

// Tabs share the cookie, so each tells the others when it may have changed.
const otherTabs = new BroadcastChannel("kvclass-session");
const identity = (someone) => JSON.stringify([someone.name, someone.scope]);
const readSession = async () => (await api.request("GET", "/session", { signIn: false })).data;
let isLeaving = false;

/** Drops all that this tab has loaded: off the screen at once, and out of memory by a reload. */
function startOver() {
  isLeaving = true;
  sessionStore.set({ who: null, lapsed: false });
  setTimeout(() => location.reload()); // Once unsaved typing has gone, and cannot object.
  return new Promise(() => {});
}

/** A page outlives a lapse, but never passes to someone else. The first token is its maker's. */
async function become(now) {
  const wasIn = who()?.signed_in && !session.open;
  if (isLeaving || (wasIn && now.signed_in && identity(now) !== identity(who()))) await startOver();
  if (wasIn && !now.signed_in) sessionStore.update({ lapsed: true });
  else sessionStore.set({ who: now, lapsed: false });
}

export async function loadSession() {
  await become(await readSession());
  if (who().signed_in) otherTabs.postMessage("in");
}

export async function signIn(token) {
  await api.request("POST", "/session", { body: { token }, signIn: false });
  const now = await readSession();
  if (!now.signed_in) throw new Error("The browser did not keep the sign-in cookie.");
  otherTabs.postMessage("in");
  await become(now);
}

export async function signOut() {
  await api.request("DELETE", "/session", { signIn: false });
  otherTabs.postMessage("out");
  history.replaceState(null, "", "#/");
  await startOver();
}

/** In an outage the gateway may not know; the next refusal asks again. */
async function recheck() {
  const now = await readSession().catch(() => null);
  if (now?.signed_in) await become(now);
}

otherTabs.onmessage = ({ data }) => (data === "out" ? startOver() : recheck());

// The gateway refuses a request whose cookie is not that of the person whom this tab shows.
handlers.shownAs = () => session.name;

// The refused request waits here, so the page and what was typed into it stay as they are.
handlers.signInAgain = () =>
  new Promise((resolve) => {
    sessionStore.update({ lapsed: true });
    const stop = sessionStore.subscribe(({ who: now, lapsed }) => {
      if (lapsed) return;
      stop();
      if (now?.signed_in) resolve();
    });
    recheck();
  });
