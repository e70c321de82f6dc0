import { html, useState } from "../lib/preact.js";
import { Segmented } from "./controls.js";

const THEMES = [
  { value: "light", label: "Light theme", icon: "sun" },
  { value: "dark", label: "Dark theme", icon: "moon" },
  { value: "system", label: "System theme", icon: "system" },
];

export function ThemeSwitch() {
  const { dataset } = document.documentElement;
  const [theme, setTheme] = useState(dataset.theme ?? "system");

  function choose(chosen) {
    setTheme((dataset.theme = chosen));
    try {
      localStorage.setItem("kvclass.theme", chosen);
    } catch {
      // Storage is blocked: the choice lasts until the tab is reloaded.
    }
  }

  return html`<${Segmented} label="Theme" options=${THEMES} value=${theme} onChange=${choose} />`;
}
