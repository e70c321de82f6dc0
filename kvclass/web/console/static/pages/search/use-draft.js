// Keeps the text being typed and the URL's `q` in step.
import { setQuery, useLayoutEffect, useRef, useState } from "../../shell.js";
import { progressOf } from "./syntax.js";

const PAUSE_MS = 150;

/**
 * While `isTyping`, the URL follows the finished part of the text. One spell of typing, up to
 * Enter or leaving the box, is one step for Back.
 */
export function useDraft(q) {
  const [draft, setDraft] = useState({ text: q, isTyping: false });
  const spell = useRef({ q, timer: null, hasStep: false }).current;

  function publish(next) {
    clearTimeout(spell.timer);
    if (next === spell.q) return;
    const push = !spell.hasStep;
    Object.assign(spell, { q: next, hasStep: true });
    setQuery({ q: next }, { push });
  }

  function edit(text) {
    clearTimeout(spell.timer);
    spell.timer = setTimeout(() => publish(progressOf(text).finished), PAUSE_MS);
    setDraft({ text, isTyping: true });
  }

  /** Searches for the text as it stands, finished or not. */
  function submit(text) {
    publish(text.trim());
    spell.hasStep = false;
    setDraft({ text, isTyping: false });
  }

  function leave() {
    if (draft.isTyping) publish(progressOf(draft.text).finished);
    spell.hasStep = false;
  }

  // Back, Forward or a link.
  useLayoutEffect(() => {
    if (q === spell.q) return;
    clearTimeout(spell.timer);
    Object.assign(spell, { q, hasStep: false });
    setDraft({ text: q, isTyping: false });
  }, [q]);

  useLayoutEffect(() => () => {
    clearTimeout(spell.timer);
    spell.isGone = true;
  }, []);

  // A browser also reports a loss of focus when it removes the box, by then on another page.
  return { ...draft, edit, submit, leave: () => spell.isGone || leave() };
}
