import type { ModelFile } from "./model_file.js";

/** Something that a model's detector reported. Its `end` and `score` are updated for as long as it is heard. */
export interface MelEvent {
  /** The class's label, or its index as text if the model has no labels. */
  label: string;
  /** The class's place in a row of scores. */
  index: number;
  /** The end of the call that reported it, in seconds from the first pushed sample. */
  seconds: number;
  /** The end of the last call in which it was heard. */
  end: number;
  /** Its highest smoothed score. */
  score: number;
}

/** Turns the detector's two outputs into events. The model itself decides what is heard. */
export class EventReader {
  private latest?: MelEvent;

  constructor(
    private readonly file: ModelFile,
    private readonly onEvent: (event: MelEvent) => void,
  ) {}

  /** Takes the outputs of the call that ended at this time. */
  read(outputs: Float32Array[], seconds: number): void {
    const labels = this.file.metadata.labels!;
    const [[reported], heard] = outputs.slice(labels.length);
    const index = Math.round(reported);
    if (index >= 0) {
      this.onEvent((this.latest = { label: labels[0][index] ?? `${index}`, index, seconds, end: seconds, score: 0 }));
    }
    if (!this.latest) return;
    const score = heard[this.latest.index];
    if (score) Object.assign(this.latest, { end: seconds, score: Math.max(this.latest.score, score) });
    else this.latest = undefined;
  }
}
