import type { MelClassifier } from "../mel/index.js";
import type { Analysis } from "./analysis.js";

const MOST_BARS = 12;
// android_demo/keywords/spotting.py has the same rule, with which the digit model's figures are measured.
const [ROWS_AVERAGED, HEARD, RELEASED] = [3, 0.9, 0.3];

/** A bar for each class: its latest score while listening, and afterwards its highest. Of many, it shows the best. */
export function showBars(list: HTMLElement, { rows, model, isLive }: Analysis<MelClassifier>): void {
  const highest = () => rows.reduce((best, row) => best.map((score, index) => Math.max(score, row[index])));
  const scores = rows.length ? (isLive ? rows.at(-1)! : highest()) : new Float32Array(model.labels.length);
  const all = Array.from(scores, (score, index) => ({ score, label: model.labels[index] ?? `class ${index}` }));
  const ranked = all.toSorted((a, b) => b.score - a.score);
  const items = (all.length > MOST_BARS ? ranked.slice(0, MOST_BARS) : all).map((own) => {
    const [item, track] = [document.createElement("li"), span("track")];
    track.style.setProperty("--share", `${100 * Math.max(0, Math.min(1, own.score))}%`);
    item.append(span("label", own.label), track, span("score", own.score.toFixed(2)));
    item.classList.toggle("best", rows.length > 0 && own === ranked[0]);
    return item;
  });
  list.replaceChildren(...items);
}

/** The digit model's words. Its last label stands for silence and all other sound. */
export function wordsIn({ rows, model }: Analysis<MelClassifier>): string[] {
  const words = [];
  let held = -1;
  for (let end = 1; end <= rows.length; end++) {
    const latest = rows.slice(Math.max(0, end - ROWS_AVERAGED), end);
    const mean = (index: number) => latest.reduce((sum, row) => sum + row[index], 0) / ROWS_AVERAGED;
    if (held >= 0 && mean(held) >= RELEASED) continue;
    held = model.labels.slice(0, -1).findIndex((_, index) => mean(index) >= HEARD);
    if (held >= 0) words.push(model.labels[held]);
  }
  return words;
}

function span(className: string, textContent = ""): HTMLElement {
  return Object.assign(document.createElement("span"), { className, textContent });
}
