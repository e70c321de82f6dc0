// What the caller may do with a change. Each asks first, and takes a comment.
import {
  api, Button, CHANGE_STATES, Field, formatTime, FormDialog, html, openDialog, path, plural, toast,
  useState,
} from "../../shell.js";

function onceApproved({ affected, start, rollout }) {
  const when = new Date(start) > Date.now() ? `at ${formatTime(start)}` : "now";
  return `It ${rollout ? "begins to roll out to" : "changes"} ${plural(affected, "host")} ${when}.`;
}

function oncePromoted({ rollout: { stage, stages } }) {
  const next = stages[stage];
  return `${next ? `The next stage (${next.size}) begins` : "The change is made whole"
  } now, without waiting for more runs.`;
}

const onceAborted = ({ reached }) => reached
  ? `It is taken from ${plural(reached, "host")} now, and cannot be resumed.`
  : "It is dropped, and no host changes.";

// `isHeld`: it is refused if the change has moved on since it was shown.
const VERBS = {
  abort: { label: "Abort", danger: true, says: onceAborted },
  reject: { label: "Reject", danger: true, says: () => "It is dropped, and no host changes." },
  pause: {
    label: "Pause", icon: "pause",
    says: ({ reached }) => reached
      ? "Hosts keep what they have. It is neither promoted nor rolled back until it is resumed."
      : "It does not start until it is resumed.",
  },
  promote: { label: "Promote", icon: "right", isHeld: true, says: oncePromoted },
  resume: {
    label: "Resume", icon: "play", kind: "primary",
    says: ({ reached }) => (reached ? "The runs decide again." : "It is made as soon as it is due."),
  },
  approve: { label: "Approve", icon: "check", kind: "primary", isHeld: true, says: onceApproved },
};

const END_NOW = {
  label: "End now", title: "End this change now?", danger: true,
  says: ({ reached }) => `It is undone on ${plural(reached, "host")} now, as it would be at its end.`,
};

const verbOf = (change, name) => (change.state === "temporary" && name === "abort" ? END_NOW : VERBS[name]);

// Aborting a proposal does what rejecting it does.
const isOffered = ({ may }, name) => may.includes(name) && !(name === "abort" && may.includes("reject"));

export function Verbs({ change, onDone }) {
  async function open(name) {
    await openDialog((close) => html`<${Confirm} change=${change} name=${name} close=${close} />`);
    onDone();
  }
  return Object.keys(VERBS).filter((name) => isOffered(change, name)).map((name) => {
    const { label, icon, kind } = verbOf(change, name);
    return html`<${Button} key=${name} icon=${icon} kind=${kind} onClick=${() => open(name)}>${label}<//>`;
  });
}

// What a person judged. A rollout's version also moves with its counts.
const footing = ({ state, event }) => `${state} ${event.length}`;

function Confirm({ change, name, close }) {
  const { label, title = `${label} this change?`, danger, says, isHeld } = verbOf(change, name);
  const [comment, setComment] = useState("");
  const route = path`/change/${change.change_id}`;

  async function action() {
    const now = isHeld && (await api.get(route));
    if (now && footing(now) !== footing(change)) {
      throw new Error("The change has moved on since you opened this. Cancel, and look at it again.");
    }
    const query = { comment: comment.trim(), if_version: now ? now.version : null };
    const { data } = await api.request("POST", `${route}/${name}`, { query });
    const [state, tone] = CHANGE_STATES[data.state];
    toast(`Its state is now: ${state}.`, { tone: tone === "bad" ? "bad" : "good" });
  }

  return html`<${FormDialog} title=${title} confirmLabel=${label} danger=${danger}
    action=${action} close=${close}
  >
    <p>${says(change)}</p>
    <${Field} label="Comment" hint="Optional. It is kept with the change.">
      ${(control) => html`<input ...${control} autofocus autocomplete="off" maxlength="1000"
        value=${comment} onInput=${(event) => setComment(event.currentTarget.value)} />`}
    <//>
  <//>`;
}
