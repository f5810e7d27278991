// The page's elements, and what they show.

import { MelError } from "../mel/index.js";
import type { Analysis } from "./analysis.js";
import type { Bench } from "./bench.js";
import { showBars, wordsIn } from "./scores.js";
import { drawSpectrogram } from "./spectrogram.js";

/** While listening, more would push the spectrogram down the page. */
const MOST_LIVE_WORDS = 12;

export function element<Kind extends HTMLElement = HTMLButtonElement>(selector: string): Kind {
  return document.querySelector<Kind>(selector)!;
}

export function showStatus(text: string): void {
  element("#status").textContent = text;
}

export function clearErrors(): void {
  Object.assign(element("#error"), { hidden: true, textContent: "" });
}

/** Adds a line to those that are shown. It starts with the name of the file that it is about. */
export function showError(error: unknown, name = ""): void {
  const text = error instanceof MelError ? error.message : `Something went wrong (${error}). Reload the page.`;
  const line = text.startsWith(name) ? text : `${name}: ${text}`;
  element("#error").append(Object.assign(document.createElement("p"), { textContent: line }));
  element("#error").hidden = false;
}

/** The list appears once there is a choice. */
export function showRecordings(recordings: File[], chosen?: File): void {
  const list = element<HTMLSelectElement>("#recordings");
  list.replaceChildren(...recordings.map(({ name }) => new Option(name)));
  list.selectedIndex = chosen ? recordings.indexOf(chosen) : -1;
  element("#choice").hidden = recordings.length < 2;
  element("#choice span").textContent = `${recordings.length} recordings`;
}

export function show({ features, scores, names, recording }: Bench): void {
  const which = !scores.clips.length || scores.isLive ? "" : " Each bar is a class's highest score.";
  showHeading("#features", features, `${names.features ?? "YAMNet's log-mel"}, ${features.model.bands} bands`);
  showHeading("#scores", scores, names.scores ?? "Spoken digits", which);
  drawSpectrogram(element<HTMLCanvasElement>("canvas"), features);
  showBars(element("#bars"), scores);
  element("#words").hidden = Boolean(names.scores);
  showWords(names.scores ? [] : wordsIn(scores), scores.isLive ? MOST_LIVE_WORDS : Infinity);
  element("#save-features").disabled = !features.hasFeatures;
  element("#save-audio").disabled = !recording;
}

function showWords(words: string[], most: number): void {
  const text = (words.length > most ? ["…", ...words.slice(-most)] : words).join(" ");
  // A screen reader speaks each change.
  if (element("#words output").textContent !== text) element("#words output").textContent = text;
}

function showHeading(section: string, analysis: Analysis, name: string, note = ""): void {
  const { model, clips, millisecondsACall } = analysis;
  const { sampleRate, chunkSamples } = model;
  const seconds = (samples: number) => Number((samples / sampleRate).toPrecision(3));
  const length = model.file.clipping?.length;
  const clip = length ? `${seconds(length)} s` : "a whole clip";
  const cover = clips.length > 1 ? ` ${clips.length} clips cover the recording.` : "";
  const takes = chunkSamples ? `${Number((1000 * seconds(chunkSamples)).toFixed(1))} ms` : clip;
  const isUnsaved = section === "#features" && clips.length > 1 && !analysis.hasFeatures;
  const fix = isUnsaved ? " The last overlaps, as it may not be padded. To save features, convert with no length." : "";
  element(`${section} .model`).textContent =
    `${name}. Each call gets ${takes} of ${sampleRate / 1000} kHz audio.${cover}${fix}${note}`;
  element(`${section} .time strong`).textContent = millisecondsACall ? `${millisecondsACall.toFixed(2)} ms` : "–";
}
