// The state of a form: the stored node, the draft, and what a concurrent edit left to settle.
import { api, path, useLayoutEffect, useRef, useState } from "../../shell.js";
import { changesBetween, sameValue, toDraft, withSlot } from "./draft.js";
import { merge } from "./merge.js";

export async function readStored(id, signal) {
  const { data, etag, revision } = await api.read(path`/node/${id}`, { view: "declared" }, signal);
  return { base: toDraft(data), etag, revision };
}

/** `stored` is `{base, etag, revision}`. Without an `etag`, the node does not exist. */
export function useEditor(id, stored) {
  const [state, setState] = useState({ ...stored, draft: stored.base, overtaken: null });
  const update = (change) => setState((old) => ({ ...old, ...change(old) }));
  const wantedFocus = useRef(null);

  useLayoutEffect(() => {
    if (wantedFocus.current === null) return;
    const area = document.querySelector(`[data-focus="${CSS.escape(wantedFocus.current)}"]`);
    wantedFocus.current = null;
    const control = ["textarea, input", "select, button"].map((tags) => area?.querySelector(tags));
    (area?.hasAttribute("tabindex") ? area : control.find(Boolean))?.focus();
  });

  /** Moves the focus, after the next render, into the element with that `data-focus`. */
  function focus(name) {
    wantedFocus.current = name;
    update(() => ({}));
  }

  /** Lays the draft over the node as it is now. */
  async function catchUp() {
    const now = await readStored(id).catch((error) => {
      if (error.code !== "not-found") throw error;
    });
    update(({ base, draft: mine, revision: since }) => {
      if (!now) return { etag: null, overtaken: { isGone: true, conflicts: [] } };
      const { draft, conflicts } = merge(base, mine, now.base);
      const changes = changesBetween(base, now.base);
      return { ...now, draft, overtaken: { since, changes, conflicts } };
    });
    focus("overtaken");
  }

  function settle(key, choice) {
    update(({ draft, overtaken }) => {
      const old = overtaken.conflicts.find((conflict) => conflict.key === key);
      // What was typed since the last choice becomes "mine", so that no choice loses it.
      const isRetyped = !sameValue(draft.get(key), old[old.choice ?? "mine"]);
      const settled = { ...old, choice, mine: isRetyped ? draft.get(key) : old.mine };
      const conflicts = overtaken.conflicts.map((other) => (other === old ? settled : other));
      return {
        draft: withSlot(draft, key, settled[choice]),
        overtaken: { ...overtaken, conflicts },
      };
    });
  }

  return {
    ...state,
    changes: changesBetween(state.base, state.draft),
    unsettled: state.overtaken?.conflicts.filter((conflict) => !conflict.choice).length ?? 0,
    set: (key, value) => update(({ draft }) => ({ draft: withSlot(draft, key, value) })),
    discard: () => update(({ base, etag, overtaken }) =>
      ({ draft: base, overtaken: etag ? null : overtaken })),
    focus,
    catchUp,
    settle,
  };
}
