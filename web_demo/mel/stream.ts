import { Feeder } from "./feeder.js";
import { Layout, rowsOf } from "./layout.js";
import type { ModelFile } from "./model_file.js";
import { type Audio, floatsOf } from "./samples.js";
import { type Session, Turns } from "./session.js";

/** A classifier may have a memory of its own, which its windows do not show. */
const LEAST_SILENCE_SECONDS = 1.5;

/** One clip's way through a streaming model. */
interface Pass {
  readonly feeder: Feeder;
  push(values: Float32Array): Promise<Float32Array[]>;
  finish(): Promise<Float32Array[]>;
}

/**
 * Frames or scores of audio that arrives in chunks of any size.
 *
 * Calls take effect in the order in which they are made, so one need not wait for the last.
 */
export class MelStream {
  protected readonly turns = new Turns();
  protected pass: Pass;

  /** Get one from a model's `stream()`. */
  constructor(
    protected readonly file: ModelFile,
    private readonly session: Session,
  ) {
    this.pass = this.newPass();
  }

  /** Gives the frames, or the rows of scores, that this chunk completes. One that is refused changes nothing. */
  async push(chunk: Audio): Promise<Float32Array[]> {
    const values = floatsOf(chunk, this.file.lengths.channels);
    return this.turns.take(() => this.pass.push(values));
  }

  /** Ends the clip, gives its last frames and starts afresh. With them, the frames equal the whole clip's. */
  flush(): Promise<Float32Array[]> {
    return this.turns.take(() => this.pass.finish().finally(() => (this.pass = this.newPass())));
  }

  /** Forgets everything pushed so far, in the front end and in each classifier. */
  reset(): Promise<void> {
    return this.turns.take(() => void (this.pass = this.newPass()));
  }

  protected newPass(): Pass {
    return new (this.file.metadata.labels ? Scores : Frames)(this.file, new Feeder(this.file, this.session));
  }
}

/** Scores of audio that arrives in chunks. A whole recording is `prime()`, `push()` and `drain()`. */
export class ScoreStream extends MelStream {
  /** Starts afresh and hears silence, so that the model's very next call gives scores. */
  prime(): Promise<void> {
    return this.turns.take(async () => {
      this.pass = this.newPass();
      await this.pushSilence();
    });
  }

  /** Gives the rows of the silence after a recording, in which its last samples are heard, and starts afresh. */
  drain(): Promise<Float32Array[]> {
    return this.turns.take(() => this.pushSilence().finally(() => (this.pass = this.newPass())));
  }

  /** Fills the call that has begun, and then goes on for as long as the model remembers. */
  private pushSilence(): Promise<Float32Array[]> {
    const { lengths, metadata } = this.file;
    const chunk = metadata.options.stream!;
    const least = Math.ceil((LEAST_SILENCE_SECONDS * lengths.inputRate) / chunk);
    const { received } = this.pass.feeder;
    const calls = Math.ceil(received / chunk) + Math.max(metadata.stream!.warm_up_calls!, least);
    return this.pass.push(new Float32Array((calls * chunk - received) * lengths.channels));
  }
}

/** A front end's frames: those that the whole clip would have, and no others. */
class Frames implements Pass {
  private readonly layout: Layout;
  private readonly stepsACall: number;
  /** More than one where a step is a patch. */
  private readonly framesAStep: number;
  /** A frame waits if the clip would not have it by ending now. */
  private held: Float32Array[] = [];
  private toDrop: number;
  private given = 0;

  constructor(
    private readonly file: ModelFile,
    readonly feeder: Feeder,
  ) {
    const { options, timing, stream } = file.metadata;
    this.layout = new Layout(file.outputs[0].shape.slice(1), file.axes);
    this.stepsACall = file.lengths.resampled(options.stream!) / timing.steps.hop;
    this.framesAStep = this.layout.frames / this.stepsACall;
    this.toDrop = stream!.warm_up_frames * this.framesAStep;
  }

  async push(values: Float32Array): Promise<Float32Array[]> {
    return this.give(await this.feeder.push(values));
  }

  async finish(): Promise<Float32Array[]> {
    if (this.feeder.received < this.file.lengths.least) return [];
    const padded = this.give(await this.feeder.padToMultiple());
    const missing = Math.max(0, this.due - this.given - this.held.length + this.toDrop);
    return padded.concat(this.give(await this.feeder.finish(Math.ceil(missing / this.layout.frames))));
  }

  private get due(): number {
    const { lengths } = this.file;
    return this.feeder.received < lengths.least ? 0 : this.framesAStep * lengths.steps(this.feeder.length);
  }

  private give(results: Float32Array[]): Float32Array[] {
    const frames = results.flatMap((values) => this.layout.framesOf(values));
    this.toDrop -= frames.splice(0, this.toDrop).length;
    this.held = this.held.concat(frames);
    const ready = this.held.splice(0, this.due - this.given);
    this.given += ready.length;
    return ready;
  }
}

/** A joined model's scores, once its windows have filled. */
class Scores implements Pass {
  private toDrop: number;

  constructor(
    private readonly file: ModelFile,
    readonly feeder: Feeder,
  ) {
    this.toDrop = file.metadata.stream!.warm_up_calls!;
  }

  async push(values: Float32Array): Promise<Float32Array[]> {
    const results = await this.feeder.push(values);
    this.toDrop -= results.splice(0, this.toDrop).length;
    return results.flatMap((scores) => rowsOf(scores, this.file.outputs[0].shape));
  }

  async finish(): Promise<Float32Array[]> {
    return [];
  }
}
