import { MelError } from "./error.js";
import { Layout, rowsOf } from "./layout.js";
import type { Spec } from "./metadata.js";
import { ModelFile } from "./model_file.js";
import { type Audio, floatsOf, paddedTo } from "./samples.js";
import { Session } from "./session.js";
import { MelStream } from "./stream.js";

/** The most values that one call may frame. That is 128 MB in each of the model's largest tensors. */
const MAX_FRAMED_VALUES = 2 ** 25;

/** A .tflite file's bytes, or its address. */
export type ModelSource = Uint8Array | ArrayBuffer | Blob | URL | string;

/** The features of one clip. */
export interface Features {
  /** `[frames, bands]`, or the layout that the Spec asks for. */
  shape: number[];
  /** Row-major in that shape, which is how a model trained on this Spec takes them. */
  values: Float32Array;
  /** Each frame's bands, whatever the layout. It throws if the Spec flattens its features. */
  frames(): Float32Array[];
}

/** What front ends and joined models share. All lengths count the samples of one channel. */
abstract class MelModel {
  /** The Spec that the front end was made from. */
  readonly spec: Spec;
  /** The rate that the audio must have, in Hz: that of `--input-rate`, or else the Spec's. */
  readonly sampleRate: number;
  /** The interleaved channels that the audio must have. */
  readonly channels: number;
  /** The samples that a streaming model takes in each call, and null for any other model. */
  readonly chunkSamples: number | null;
  /** The clip length of a fixed-length model, and null for any other model. */
  readonly clipSamples: number | null;

  /** Get one from `open()`. */
  constructor(
    protected readonly file: ModelFile,
    private readonly session: Session,
  ) {
    this.spec = file.metadata.spec;
    this.sampleRate = file.lengths.inputRate;
    this.channels = file.lengths.channels;
    this.chunkSamples = file.metadata.options.stream;
    this.clipSamples = file.metadata.options.samples;
  }

  /** Starts a stream. Streams do not affect each other. */
  stream(): MelStream {
    if (!this.chunkSamples) {
      const command = this.file.metadata.labels ? "Join" : "Convert";
      throw new MelError(`This model has no state, so it cannot stream. ${command} it with --stream N.`);
    }
    return new MelStream(this.file, this.session);
  }

  /** Frees its memory, once the calls that were already made have ended. */
  close(): Promise<void> {
    return this.session.close();
  }

  /** As floats, and padded to a fixed length. */
  protected checked(clip: Audio): Float32Array {
    const values = floatsOf(clip, this.channels);
    const samples = values.length / this.channels;
    const problem = this.problemWith(samples);
    if (problem) throw new MelError(`The clip has ${samples} samples, and ${problem}`);
    return this.clipSamples ? paddedTo(values, this.clipSamples * this.channels) : values;
  }

  /** The first output for a whole clip. */
  protected async run(values: Float32Array): Promise<Float32Array> {
    return (await this.session.run(values))[0];
  }

  protected async streamed(values: Float32Array): Promise<Float32Array[]> {
    const stream = this.stream();
    return (await stream.push(values)).concat(await stream.flush());
  }

  private problemWith(samples: number): string | undefined {
    const { lengths, metadata } = this.file;
    const fixed = this.clipSamples;
    const [upset] = metadata.timing.upset_by_silence;
    const framed = Math.max(samples * this.channels, lengths.stepsOfClip(samples) * metadata.timing.steps.length);
    if (samples < lengths.least) return `this model needs at least ${lengths.least}. Use a longer clip, or pad it.`;
    if (fixed && samples > fixed) {
      return `this model takes at most ${fixed}. Cut the clip, or convert with no length or with --stream.`;
    }
    if (fixed && samples < fixed && upset) {
      const cause = `Padding with silence would change what the '${upset}' stage gives.`;
      return `this model takes exactly ${fixed}. ${cause} Convert with no length instead.`;
    }
    if (!fixed && !this.chunkSamples && (framed > MAX_FRAMED_VALUES || samples >= lengths.most)) {
      return "that is too long for one call. Cut the clip, or convert with --stream.";
    }
    return undefined;
  }
}

/** Computes features with a file from `tflite-mel convert`. */
export class MelExtractor extends MelModel {
  static open(source: ModelSource): Promise<MelExtractor> {
    return openAs(MelExtractor, source, "from tflite-mel join, so it gives scores. Open it with MelClassifier");
  }

  /** Frames in a second of audio. */
  get frameRate(): number {
    const { timing, layout, spec } = this.file.metadata;
    return timing.sample_rate / (layout?.frame_hop ?? spec.frames!.hop);
  }

  /** Values in a frame. It throws if the Spec flattens its features. */
  get bands(): number {
    return new Layout(this.file.outputs[0].shape.slice(1), this.file.axes).bands;
  }

  /** The features of a whole clip. A fixed-length model pads a shorter one with silence. */
  async extract(clip: Audio): Promise<Features> {
    const audio = this.checked(clip);
    const shape = this.file.resultShape(audio.length / this.channels);
    const layout = () => new Layout(shape, this.file.axes);
    const values = this.chunkSamples ? layout().valuesOf(await this.streamed(audio)) : await this.run(audio);
    return { shape, values, frames: () => layout().framesOf(values) };
  }
}

/** Scores audio with a file from `tflite-mel join`. The scores are its first output, in rows along the last axis. */
export class MelClassifier extends MelModel {
  static open(source: ModelSource): Promise<MelClassifier> {
    return openAs(MelClassifier, source, "a front end alone, so it gives features. Open it with MelExtractor");
  }

  /** One for each score in a row, or none if the model was joined without labels. */
  get labels(): string[] {
    return this.file.metadata.labels![0];
  }

  /** The rows of a whole clip. A streaming model gives all that a new stream would. */
  async classify(clip: Audio): Promise<Float32Array[]> {
    const audio = this.checked(clip);
    return this.chunkSamples ? this.streamed(audio) : rowsOf(await this.run(audio), this.file.outputs[0].shape);
  }
}

/** Opens a model of either kind. Call LiteRT.js's `loadLiteRt` first. */
export async function openModel(source: ModelSource): Promise<MelExtractor | MelClassifier> {
  const file = ModelFile.parse(await bytesOf(source));
  return new (file.metadata.labels ? MelClassifier : MelExtractor)(file, await Session.open(file));
}

async function openAs<Model>(
  kind: new (...parts: never[]) => Model,
  source: ModelSource,
  other: string,
): Promise<Model> {
  const model = await openModel(source);
  if (model instanceof kind) return model;
  await (model as MelModel).close();
  throw new MelError(`This model is ${other}.`);
}

async function bytesOf(source: ModelSource): Promise<Uint8Array> {
  const isAddress = typeof source === "string" || source instanceof URL;
  const response = isAddress ? await fetch(source) : new Response(source as BodyInit);
  if (!response.ok) throw new MelError(`Fetching ${source} gave status ${response.status}. Check the address.`);
  return new Uint8Array(await response.arrayBuffer());
}
