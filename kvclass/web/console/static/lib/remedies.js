// The gateway's messages name the parameter or the command that mends a refusal. Here each becomes
// plain words, and says which control does the job. A test holds this list to the gateway's source.

const retry = (label, options) => ({ label, options });
const force = (label) => retry(label, { force: true });

// `[the advice, what is said in its place, the control]`. The first that fits counts.
const ADVICE = [
  [/ To write it anyway, add unchecked=true$/, "", retry("Go on unchecked", { unchecked: true })],
  [/; if the name is right, add force=true$/, "", force("The fact's name is right")],
  [/(both names first), or add force=true$/, "$1", force("Rename anyway")],
  [/[;.] to leave them with none, add force=true$/i, "", force("Leave them without a parent")],
  [/; if you mean that, use `kvclass node delete default --force`$/, ""],
  [/\. For hosts that Puppet does not manage, add force=true$/, "",
    force("Puppet does not manage these hosts")],
  [/\. If an attribute really has this name, add force=true$/, "", force("The name is right")],
  [/(, or|; if that is meant,|; if not,) add force=true$/, "", force("Go on anyway")],
  [/; if that is meant, add allow_empty=true$/, "", retry("Remove them all", { allow_empty: true })],
  [/, or withdraw it with this write: override=true(, or OVERRIDE true)?$/, ""],
  [/; to ask for it, add propose=true$/, ""],
  [/, so override=true needs a comment that says why$/, ", so a comment must say why"],
  [/; to go on, add unknown=skip or unknown=create$/, "", retry("Leave them out", { unknown: "skip" })],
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

/** `{text, remedy}`. With the remedy's `options`, the same write goes through. */
export function inPlainWords(message) {
  const [advice, words, remedy] = ADVICE.find(([pattern]) => pattern.test(message)) ?? [];
  return { text: advice ? message.replace(advice, words) : message, remedy };
}
