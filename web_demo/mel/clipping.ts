import { MelError } from "./error.js";
import { type Lengths, type Metadata, stagesOf } from "./metadata.js";

/** The stages that cut a clip, each with the key that says after how many samples or frames. */
const CUTS: Record<string, string> = { waveform: "samples", length: "frames", limit: "most", frame_range: "stop" };
/** Framing leaves out what does not fill a hop. Up to this long, that is no gap. */
const REMAINDER_SECONDS = 0.05;

/** How a recording is cut for a model that hears only so much in one call. Sizes count input samples. */
export class Clipping {
  private constructor(
    /** From one clip's start to the next one's. It is null if the file does not tell. */
    readonly step: number | null,
    /** A clip's features cover it up to this sample. A recording that is no longer is one clip. */
    readonly reach: number,
    /** The samples that the model is given for a clip. */
    readonly length: number,
  ) {}

  /** It is null for a model that takes any recording whole. */
  static of(metadata: Metadata, lengths: Lengths): Clipping | null {
    if (metadata.options.stream || metadata.clip_step === null) return null;
    const [step, reach] = metadata.clip_step ? [metadata.clip_step, metadata.clip_reach!] : inferred(metadata, lengths);
    if (reach === Infinity) return null;
    return new Clipping(step, reach, metadata.options.samples ?? Math.max(reach, lengths.least));
  }

  /** The first sample of each clip of a recording of this length. */
  starts(samples: number): number[] {
    const { step, reach } = this;
    if (samples <= reach) return [0];
    if (!step) {
      throw new MelError(
        `The recording has ${samples} samples, and one call is sure to cover only ${reach}. This model's file does ` +
          "not say where its next clip starts. Convert it again with a current tflite-mel.",
      );
    }
    return Array.from({ length: 1 + Math.ceil((samples - reach) / step) }, (_, clip) => clip * step);
  }
}

/** The step and the reach of a file that states neither. The reach errs on the short side. */
function inferred(metadata: Metadata, lengths: Lengths): [step: number | null, reach: number] {
  const { options, timing } = metadata;
  const fixed = options.samples ? lengths.resampled(options.samples) : Infinity;
  const { kept, isExact } = firstCut(metadata);
  const taken = Math.min(fixed, kept);
  if (taken === Infinity) return [null, Infinity];
  const { hop, length, before } = timing.steps;
  const framed = (lengths.steps(lengths.padded(taken)) - 1) * hop + length - before;
  const hasTail = taken - framed > REMAINDER_SECONDS * timing.sample_rate;
  const covered = hasTail ? framed : taken;
  const reach = covered === fixed ? options.samples! : Math.max(0, lengths.inputFor(covered));
  return [!hasTail && (isExact || fixed <= kept) ? reach : null, reach];
}

/** The samples that the Spec's cuts surely keep, and whether they keep exactly so many. */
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
