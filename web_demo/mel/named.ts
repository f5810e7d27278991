// The outputs of a model with named results. The project's docs/model-file.md describes each key.

import type { Axes } from "./metadata.js";

interface Steps {
  hop: number;
  offset: number;
}

/** How one axis of an output grows with the clip. */
export interface Growth extends Steps {
  axis: number;
  per_step: number;
  roundings: (Steps & { multiple: number; least: number; most: number | null; made?: number })[];
}

export interface NamedOutput {
  name: string;
  layout: Axes;
  /** Null if the shape is fixed. */
  growth: Growth | null;
}

const stepsOf = (samples: number, { hop, offset }: Steps) => Math.max(0, Math.floor((samples + offset) / hop));

/** Returns an output's shape for a clip of so many samples at the Spec's rate. Neither shape has the batch axis. */
export function shapeFor(growth: Growth | null, samples: number, stored: number[]): number[] {
  if (!growth) return stored;
  for (const rule of growth.roundings) {
    const { hop, offset, least, multiple, most, made } = rule;
    const beyond = Math.max(0, stepsOf(samples, rule) - least);
    const steps = made ? Math.ceil((beyond * made) / multiple) : least + Math.ceil(beyond / multiple) * multiple;
    samples = hop * Math.min(steps, most ?? steps) - offset;
  }
  return stored.with(growth.axis, stepsOf(samples, growth) * growth.per_step);
}
