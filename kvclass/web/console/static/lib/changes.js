// Stored changes, in words for people.
import { formatTime, sentence } from "./format.js";

/** Each state's label and tone. */
export const CHANGE_STATES = {
  proposed: ["Waits for approval", "warn"],
  scheduled: ["Scheduled", "accent"],
  rolling: ["Rolling out", "accent"],
  paused: ["Paused", "warn"],
  temporary: ["Temporary", "accent"],
  done: ["Done", "good"],
  expired: ["Ended", ""],
  rejected: ["Rejected", ""],
  aborted: ["Aborted", ""],
  rolled_back: ["Rolled back", "bad"],
  conflict: ["Could not be made", "bad"],
};

// The gateway names its parameters, which are labelled fields here.
const WORDS = [
  [/^(each of )?stages (?=must be)/, "each stage "],
  [/^start\b/, "the start"],
  [/^until\b/, "the end"],
  [/\btakes no until\b.*/, "cannot be given an end"],
  [/\bmax_failed\b/, "the limit of failures"],
  [/^quorum\b/, "the share of good runs"],
  [/^soak\b/, "the wait after a stage"],
  [/\bthe end of the soak, at (\S+Z)/, (_, time) => `the stage to end at ${formatTime(time)}`],
];

export const inPlainWords = (text) =>
  sentence(WORDS.reduce((done, [pattern, words]) => done.replace(pattern, words), text));

/** Other writes may bear a `change_id` too, but have no page. */
export const isStoredChange = (id) => /^chg-[0-9a-f]{12}$/.test(id);

export const titleOf = (change) => change.comment || `Change ${change.change_id}`;

/** Nothing happens to it until this caller, or someone like them, acts. */
export const waitsForMe = ({ may, rollout }) =>
  may.includes("approve") || may.includes("resume") ||
  (may.includes("promote") && /\bpromote/.test(rollout?.waits_for ?? ""));

export const stoppedByItself = ({ state, event }) =>
  ["rolled_back", "conflict"].includes(state) || (state === "paused" && !event.at(-1)?.actor);
