// The stored changes that someone should look at: stopped by themselves, waiting, or under way.
import {
  api, Button, Card, ErrorState, html, stoppedByItself, StoredChanges, to, useLoad, waitsForMe,
} from "../../shell.js";

const SHOWN = 5;
const WEEK_MS = 7 * 86400 * 1000;

async function load(signal) {
  const read = (state) => api.get("/change", { state }, signal);
  const [open, ended] = await Promise.all([read("proposed,rolling,paused"), read("rolled_back,conflict")]);
  const recent = ended.filter(({ event }) => Date.now() - new Date(event.at(-1).time) < WEEK_MS);
  const isOngoing = (it) => !stoppedByItself(it) && (waitsForMe(it) || it.state === "rolling");
  return { stopped: [...open.filter(stoppedByItself), ...recent], ongoing: open.filter(isOngoing) };
}

export function ChangesToWatch() {
  const { data, error, reload } = useLoad(load, [], { live: true, every: 5000 });
  if (error) return html`<${ErrorState} error=${error} retry=${reload} />`;
  const card = (title, changes = []) => changes.length > 0 && html`<${Card} title=${title} flush
    subtitle=${changes.length > SHOWN && `The first ${SHOWN} are listed.`}
    actions=${html`<${Button} small kind="ghost" href=${to.changes()}>All changes<//>`}
  ><${StoredChanges} label=${title} changes=${changes.slice(0, SHOWN)} /><//>`;
  return [card("Stopped by themselves", data?.stopped), card("Under way, or waiting for you", data?.ongoing)];
}
