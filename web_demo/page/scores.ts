import type { MelClassifier, MelEvent } from "../mel/index.js";
import type { Analysis } from "./analysis.js";

const MOST_BARS = 12;
/** The events that each list shows. */
const shown = new WeakMap<HTMLElement, MelEvent[]>();

/** Draws each class's latest score while listening, and afterwards its highest. Of many classes, it shows the best. */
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

/** Lists the detector's events with their times, and keeps the newest in sight while listening. */
export function showEvents(list: HTMLElement, { events, isLive }: Analysis<MelClassifier>): void {
  if (shown.get(list) !== events) list.replaceChildren();
  shown.set(list, events);
  // Items are only added, since a screen reader speaks each change.
  for (const { seconds, label } of events.slice(list.children.length)) {
    const item = document.createElement("li");
    item.append(span("seconds", `${seconds.toFixed(2)} s`), span("label", label), span("score"));
    list.append(item);
    list.scrollTop = isLive ? list.scrollHeight : 0;
  }
  // An event's score rises for as long as it is heard.
  list.querySelectorAll(".score").forEach((score, index) => {
    const text = events[index].score.toFixed(2);
    if (score.textContent !== text) score.textContent = text;
  });
}

function span(className: string, textContent = ""): HTMLElement {
  return Object.assign(document.createElement("span"), { className, textContent });
}
