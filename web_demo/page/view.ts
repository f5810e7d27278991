// The page's elements, and what they show.

import { type MelClassifier, MelError, type MelExtractor } from "../mel/index.js";
import type { Analysis } from "./analysis.js";
import { showBars, wordsIn } from "./scores.js";
import { drawSpectrogram } from "./spectrogram.js";

export interface Shown {
  features: Analysis<MelExtractor>;
  scores: Analysis<MelClassifier>;
  /** Of the models' files. The page's own have none. */
  names: { features?: string; scores?: string };
}

const MOST_WORDS = 20;

export function element<Kind extends HTMLElement = HTMLButtonElement>(selector: string): Kind {
  return document.querySelector<Kind>(selector)!;
}

export function showStatus(text: string): void {
  element("#status").textContent = text;
}

/** With none, it hides the last one. */
export function showError(error?: unknown): void {
  const text = error instanceof MelError ? error.message : `Something went wrong (${error}). Reload the page.`;
  Object.assign(element("#error"), { hidden: !error, textContent: error ? text : "" });
}

export function show({ features, scores, names }: Shown): void {
  const which = !scores.rows.length || scores.isLive ? "" : " Each bar is a class's highest score.";
  showHeading("#features", features, `${names.features ?? "YAMNet's log-mel"}, ${features.model.bands} bands`);
  showHeading("#scores", scores, names.scores ?? "Spoken digits", which);
  drawSpectrogram(element<HTMLCanvasElement>("canvas"), features);
  showBars(element("#bars"), scores);
  element("#words").hidden = Boolean(names.scores);
  const [heard, words] = [element("#words output"), names.scores ? "" : wordsIn(scores).slice(-MOST_WORDS).join(" ")];
  // A screen reader speaks each change.
  if (heard.textContent !== words) heard.textContent = words;
}

function showHeading(section: string, { model, millisecondsACall }: Analysis, name: string, note = ""): void {
  const { sampleRate, chunkSamples, clipSamples } = model;
  const seconds = (samples: number) => Number((samples / sampleRate).toPrecision(3));
  const clip = clipSamples ? `${seconds(clipSamples)} s` : "a whole clip";
  const takes = chunkSamples ? `${Number((1000 * seconds(chunkSamples)).toFixed(1))} ms` : clip;
  element(`${section} .model`).textContent =
    `${name}. Each call gets ${takes} of ${sampleRate / 1000} kHz audio.${note}`;
  element(`${section} .time strong`).textContent = millisecondsACall ? `${millisecondsACall.toFixed(2)} ms` : "–";
}
