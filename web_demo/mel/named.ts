// The outputs of a model with named results. The project's docs/model-file.md describes each key.

import type { Axes } from "./metadata.js";

interface Steps {
  hop: number;
  offset: number;
}

export interface NamedOutput {
  name: string;
  layout: Axes;
  /** How one axis grows with the clip, or null if the shape is fixed. */
  growth:
    | (Steps & {
        axis: number;
        per_step: number;
        roundings: (Steps & { multiple: number; least: number; most: number | null })[];
      })
    | null;
}

const stepsOf = (samples: number, { hop, offset }: Steps) => Math.max(0, Math.floor((samples + offset) / hop));

/** Returns an output's shape for a clip of so many samples at the Spec's rate. Neither shape has the batch axis. */
export function shapeFor({ growth }: NamedOutput, samples: number, stored: number[]): number[] {
  if (!growth) return stored;
  for (const rule of growth.roundings) {
    const { hop, offset, least, multiple, most } = rule;
    const padded = least + Math.ceil(Math.max(0, stepsOf(samples, rule) - least) / multiple) * multiple;
    samples = hop * Math.min(padded, most ?? padded) - offset;
  }
  return stored.with(growth.axis, stepsOf(samples, growth) * growth.per_step);
}
