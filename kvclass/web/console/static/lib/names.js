// The spellings of kvclass/model/names.py.

export const foldNode = (name) =>
  name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replace(/\.$/, "");

export const foldClass = (name) => name.replace(/^::/, "");

/** The name in a node URI such as /node/web1. A name is returned as it is. */
export const nodeName = (reference) =>
  reference.includes("/") ? decodeURIComponent(reference.split("/").at(-1)) : reference;

/** An entry's `parent` is a URI, or a list of them. */
export const parentNames = (entry) => [entry.parent ?? []].flat().map(nodeName);

/** `*` is the only wildcard. */
export function fitsGlob(glob, name) {
  const [first, ...middle] = glob.split("*");
  if (!middle.length) return glob === name;
  const last = middle.pop();
  let at = first.length;
  for (const part of middle) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}
