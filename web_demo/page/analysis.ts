import { MelClassifier, type MelExtractor, type MelStream } from "../mel/index.js";
import { joined } from "../mel/samples.js";
import { Turns } from "../mel/session.js";

export type Model = MelExtractor | MelClassifier;

/** How much is shown while listening. */
export const LIVE_SECONDS = 4;
/** How often a model that does not stream runs on the latest audio. */
const REFRESH_SECONDS = 0.25;

/** One model's work on one recording. */
export class Analysis<Own extends Model = Model> {
  /** Frames, or rows of scores. From a model that does not stream, they are those of one clip. */
  rows: Float32Array[] = [];
  /** Where that clip starts, in seconds. */
  start = 0;
  isLive: boolean;
  private readonly stream?: MelStream;
  private readonly turns = new Turns();
  private readonly chunks: Float32Array[] = [];
  private samples = 0;
  private refreshedAt = 0;
  private calls = 0;
  private milliseconds = 0;

  constructor(
    readonly model: Own,
    private readonly isMicrophone = false,
  ) {
    this.stream = model.chunkSamples ? model.stream() : undefined;
    this.isLive = isMicrophone;
  }

  get seconds(): number {
    return this.samples / this.model.sampleRate;
  }

  /** The mean of all calls so far, with the module's own work around them. */
  get millisecondsACall(): number | undefined {
    return this.calls >= 1 ? this.milliseconds / this.calls : undefined;
  }

  /** The mono samples that the rows come from. */
  get audio(): Float32Array {
    const [whole, { clipSamples, sampleRate }] = [joined(...this.chunks), this.model];
    const first = Math.round(this.start * sampleRate);
    return whole.subarray(first, clipSamples ? first + clipSamples : undefined);
  }

  push(mono: Float32Array): Promise<void> {
    this.chunks.push(mono);
    this.samples += mono.length;
    return this.turns.take(async () => {
      const { stream, model } = this;
      if (stream) {
        this.add(await this.timed(mono.length / model.chunkSamples!, () => stream.push(this.inEachChannel(mono))));
      } else if (this.isLive && this.seconds - this.refreshedAt >= REFRESH_SECONDS) {
        this.refreshedAt = this.seconds;
        await this.runOnTheLatest(model.clipSamples ?? LIVE_SECONDS * model.sampleRate);
      }
    });
  }

  /** A fixed-length model then has a file's first clip, or the microphone's last. */
  finish(): Promise<void> {
    this.isLive = false;
    return this.turns.take(async () => {
      if (this.stream) return this.add(await this.stream.flush());
      const length = this.model.clipSamples ?? this.samples;
      this.start = this.isMicrophone ? Math.max(0, this.samples - length) / this.model.sampleRate : 0;
      await this.runOn(this.audio);
    });
  }

  /** With silence before the first sample, so that the length stays the same. */
  private runOnTheLatest(length: number): Promise<void> {
    const latest = joined(...this.chunks.slice(-Math.ceil(length / this.chunks[0].length))).subarray(-length);
    this.start = (this.samples - length) / this.model.sampleRate;
    return this.runOn(joined(new Float32Array(length - latest.length), latest));
  }

  private async runOn(mono: Float32Array): Promise<void> {
    const [model, clip]: [Model, Float32Array] = [this.model, this.inEachChannel(mono)];
    this.rows = await this.timed(1, async () =>
      model instanceof MelClassifier ? model.classify(clip) : (await model.extract(clip)).frames(),
    );
  }

  private add(rows: Float32Array[]): void {
    for (const row of rows) this.rows.push(row);
  }

  private inEachChannel(mono: Float32Array): Float32Array {
    const { channels } = this.model;
    return new Float32Array(mono.length * channels).map((_, index) => mono[Math.floor(index / channels)]);
  }

  private async timed<T>(calls: number, job: () => Promise<T>): Promise<T> {
    const start = performance.now();
    const result = await job();
    this.milliseconds += performance.now() - start;
    this.calls += calls;
    return result;
  }
}
