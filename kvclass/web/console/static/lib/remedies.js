// The gateway's messages name the parameter or the command that mends a refusal. Here each becomes
// plain words. A test holds this to the gateway's source. No control depends on the wording.

// The button for each `retry_with` of a problem.
const LABELS = {
  "force=true": "Go on anyway",
  "unchecked=true": "Go on unchecked",
  "allow_empty=true": "Remove them all",
  "unknown=skip": "Leave them out",
};

// `[the advice, what is said in its place]`. The first that fits counts.
const ADVICE = [
  [/\badd ((?:force|unchecked|allow_empty)=true|unknown=skip)( or unknown=create)?/,
    (_, option) => LABELS[option].toLowerCase()],
  [/; if you mean that, use `kvclass node delete default --force`$/, ""],
  [/, or withdraw it with this write: override=true(, or OVERRIDE true)?$/, ""],
  [/; to ask for it, add propose=true$/, ""],
  [/, so override=true needs a comment that says why$/, ", so a comment must say why"],
  [/ If a name is right, make the class first, with PUT .*$/, ""],
  [/ \(kvclass attribute set KEY --by-facts\)/, ""],
  [/; kvclass node reinstate brings it back$/, ". Its page can bring it back"],
  [/, and max_affected is ([\d,]+)/, ", and the limit is $1"],
  [/ needs a max_affected of (\d+) or less/, " needs a limit of $1 hosts or fewer"],
  [/; to edit a node, start from view=declared$/, ""],
  [/: this is its resolved view, not view=declared$/, ": this only repeats what it inherits"],
  [/\. Start from view=declared, or use PATCH\. .*$/, ". Remove what only repeats its parents"],
  [/; If-Match takes the ETag of view=declared$/, ""],
  [/; PUT it whole, or use the scope admin$/, "; replace it whole, or ask an admin"],
  [/; to look a group up, add kind=group$/, ""],
  [/; run kvclass (check( --repair)?|code sync)$/, "; an admin has to repair this"],
  [/; `kvclass token recover` makes one in Redis$/, "; only someone with access to Redis can make one"],
  [/; see serve --oidc-issuer$/, ""],
  [/(; head it host), or name it with --host-column/, "$1, or choose it here"],
  [/ with --(sheet|host-column)\b/, ""],
  [/; choose --hidden-rows skip or --hidden-rows include/, ""],
  [/--sheet is for xlsx, and this is not a workbook/, "this is not a workbook, so it has no sheets"],
];

export function withoutJargon(message) {
  const [advice, words] = ADVICE.find(([pattern]) => pattern.test(message)) ?? [];
  return advice ? message.replace(advice, words) : message;
}

/** `{label, options}`, if those options let the refused write through. */
export const remedyOf = ({ retry_with: option }) =>
  LABELS[option] && { label: LABELS[option], options: Object.fromEntries([option.split("=")]) };
