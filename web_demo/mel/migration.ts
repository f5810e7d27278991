// Brings the metadata of an earlier release up to date. No other file knows of the older formats.

import { Lengths, type Metadata, type Spec } from "./metadata.js";

/** A Spec of version 1 has a section for each stage. In these sections, `kind` names the stage. */
const SHARED_SECTIONS = ["spectrum", "compression", "normalization"];
/** The stages that cut a clip, each with the key that says after how many samples or frames. */
const CUTS: Record<string, string> = { waveform: "samples", length: "frames", limit: "most", frame_range: "stop" };
/** Framing leaves out what does not fill a hop. Up to this long, that is no gap. */
const REMAINDER_SECONDS = 0.05;

/** Returns the metadata with the keys that an earlier release left out. The Spec stays as it was stored. */
export function migrated(stored: Metadata): Metadata {
  const metadata = { ...stored, layout: stored.layout ?? layoutOf(stored) };
  if (stored.clip_step !== undefined) return metadata;
  const [step, reach] = stored.options.stream ? [null, null] : inferred(metadata, new Lengths(metadata));
  return { ...metadata, clip_step: step, clip_reach: reach };
}

/** Returns each stage's name and keys, in order, for a Spec of either version. */
export function stagesOf(spec: Spec): [name: string, keys: Record<string, unknown>][] {
  const entries = (spec.stages as object[] | undefined)?.flatMap(Object.entries) ?? Object.entries(spec);
  return entries
    .filter(([, keys]) => keys && typeof keys === "object")
    .map(([name, keys]) => [SHARED_SECTIONS.includes(name) ? keys.kind : name, keys]);
}

/** Format 1 has no layout of its own, but its Spec tells the same. */
function layoutOf({ spec, timing }: Metadata): Metadata["layout"] {
  const { output, frames } = Object.fromEntries(stagesOf(spec));
  const isFixed = timing.whole_clip.some((stage) => stage === "waveform.samples" || stage === "length");
  return { ...output, frame_hop: frames.hop as number, has_fixed_steps: isFixed };
}

/** Returns the step and the reach of a file that states neither. The reach errs on the short side. */
function inferred(metadata: Metadata, lengths: Lengths): [step: number | null, reach: number | null] {
  const { options, timing } = metadata;
  const fixed = options.samples ? lengths.resampled(options.samples) : Infinity;
  const { kept, isExact } = firstCut(metadata);
  const taken = Math.min(fixed, kept);
  if (taken === Infinity) return [null, null];
  const { hop, length, before } = timing.steps;
  const framed = (lengths.steps(lengths.padded(taken)) - 1) * hop + length - before;
  const hasTail = taken - framed > REMAINDER_SECONDS * timing.sample_rate;
  const covered = hasTail ? framed : taken;
  const reach = covered === fixed ? options.samples! : Math.max(0, lengths.inputFor(covered));
  return [!hasTail && (isExact || fixed <= kept) ? reach : null, reach];
}

/** Returns the samples that the Spec's cuts surely keep, and whether they keep exactly so many. */
function firstCut({ spec, timing }: Metadata): { kept: number; isExact: boolean } {
  const isInABranch = (stage: string) => /^branches.*(samples|length|limit|stop)/.test(stage);
  let cut = { kept: timing.whole_clip.some(isInABranch) ? 0 : Infinity, isExact: false };
  let [hop, added] = [1, 0];
  for (const [index, [name, keys]] of stagesOf(spec).entries()) {
    const count = Number(keys[CUTS[name]]);
    if (count > 0 && count * hop - added < cut.kept) {
      cut = { kept: count * hop - added, isExact: index === 0 && name === "waveform" };
    }
    if (name === "pad") added += hop * Math.max(0, Number(keys.before ?? 0));
    hop *= Number(keys.hop ?? 1);
  }
  return cut;
}
