import { useLayoutEffect, useState } from "./preact.js";

/** State that lives outside components. `use()` is a hook that follows it. */
export function createStore(value) {
  const listeners = new Set();
  const store = {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of [...listeners]) listener(next);
    },
    update(changes) {
      const differs = Object.keys(changes).some((key) => changes[key] !== value[key]);
      if (differs) store.set({ ...value, ...changes });
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    use() {
      const [, show] = useState(value);
      useLayoutEffect(() => {
        show(value);
        return store.subscribe(show);
      }, []);
      return value;
    },
  };
  return store;
}
