// The page's elements, and what they show.

import { type MelClassifier, MelError } from "../mel/index.js";
import type { Analysis } from "./analysis.js";
import type { Bench } from "./bench.js";
import { showBars, showEvents } from "./scores.js";
import { drawSpectrogram } from "./spectrogram.js";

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
  showEvents(element("#events"), scores);
  element("#no-events").textContent = scores.events.length ? "" : whyNoEvents(scores, !names.scores);
  element("#no-detector").hidden = Boolean(scores.model.detector);
  element("#save-features").disabled = !features.hasFeatures;
  element("#save-audio").disabled = !recording;
}

/** Returns the text that stands in the place of an empty list of events. */
function whyNoEvents({ model, clips, isLive }: Analysis<MelClassifier>, isOwnModel: boolean): string {
  if (!model.detector) return "";
  if (clips.length && !isLive) return `No score passed the threshold of ${model.detector.threshold}.`;
  return isOwnModel ? "Nothing yet. Say a digit in English." : "Nothing yet.";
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
