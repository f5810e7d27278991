import { MelClassifier, MelError, MelExtractor, openModel } from "../mel/index.js";
import { Analysis, type Model } from "./analysis.js";
import { Resampler } from "./resampler.js";
import { decoded, decoderAt, deviceRate, type Microphone } from "./sources.js";

export type Kind = "features" | "scores";

/** A file is pushed in pieces of this length, so that the page stays alive between them. */
const PIECE_SECONDS = 5;

/** The two models, the recordings of this visit, and what the models make of one of those. */
export class Bench {
  /** Of the models' files. The page's own have none. */
  readonly names: { [kind in Kind]?: string } = {};
  readonly recordings: File[] = [];
  /** The one that is shown. Both analyses are of it, or both are empty. */
  recording?: File;
  private takes = 0;

  private constructor(
    public features: Analysis<MelExtractor>,
    public scores: Analysis<MelClassifier>,
  ) {}

  static async withOwnModels(): Promise<Bench> {
    const rate = deviceRate() === 44100 ? 44100 : 48000;
    const features = new Analysis(await MelExtractor.open(`models/mel-${rate}.tflite`));
    return new Bench(features, new Analysis(await MelClassifier.open(`models/keywords-${rate}.tflite`)));
  }

  /** Takes the place of the model of the same kind. The recording stays, and must then be run again. */
  async use(model: Model, name: string): Promise<void> {
    const kind = kindOf(model);
    await this[kind].model.close();
    Object.assign(this, { [kind]: new Analysis(model) });
    this.names[kind] = name;
    [this.features, this.scores] = this.newAnalyses();
  }

  /** Runs both models on a recording and shows it. If that fails, what was shown stays. */
  async run(file: File, onProgress: (share: number) => void): Promise<void> {
    const analyses = this.newAnalyses();
    for (const [index, analysis] of analyses.entries()) {
      const audio = await decoded(file, analysis.model.sampleRate);
      const piece = PIECE_SECONDS * analysis.model.sampleRate;
      for (let start = 0; start < audio.length; start += piece) {
        onProgress((index + start / audio.length) / analyses.length);
        await analysis.push(audio.subarray(start, start + piece));
        await new Promise((resume) => setTimeout(resume));
      }
      await analysis.finish();
    }
    [this.features, this.scores] = analyses;
    this.keep((this.recording = file));
  }

  keep(file: File): void {
    if (!this.recordings.includes(file)) this.recordings.push(file);
  }

  /** Runs both models on what the microphone records from now on. */
  follow(microphone: Microphone, onError: (error: unknown) => void): void {
    const analyses = ([this.features, this.scores] = this.newAnalyses(true));
    const resamplers = analyses.map(({ model }) => new Resampler(microphone.sampleRate, model.sampleRate));
    this.recording = undefined;
    microphone.onSamples = (samples) =>
      analyses.forEach((analysis, index) => analysis.push(resamplers[index].push(samples)).catch(onError));
  }

  /** Keeps what the microphone recorded, even if a model then refuses it. */
  async finish(recorded: Blob): Promise<void> {
    this.keep((this.recording = new File([recorded], `microphone-${++this.takes}.wav`)));
    const analyses = [this.features, this.scores];
    const outcomes = await Promise.allSettled(analyses.map((analysis) => analysis.finish()));
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (!failure) return;
    for (const analysis of analyses) analysis.forget();
    throw failure.reason;
  }

  private newAnalyses(isLive = false): [Analysis<MelExtractor>, Analysis<MelClassifier>] {
    return [new Analysis(this.features.model, isLive), new Analysis(this.scores.model, isLive)];
  }
}

export function kindOf(model: Model): Kind {
  return model instanceof MelExtractor ? "features" : "scores";
}

export async function isModel(file: File): Promise<boolean> {
  const identifier = await file
    .slice(4, 8)
    .text()
    .catch((cause) => {
      throw new MelError(`${file.name} cannot be read. If it is a folder, drop the files in it.`, { cause });
    });
  return /\.tflite$/i.test(file.name) || identifier === "TFL3";
}

/** Opens a model and tries it, so that one which this page cannot show never takes a good one's place. */
export async function triedModel(file: File): Promise<Model> {
  const model = await openModel(file);
  try {
    decoderAt(model.sampleRate);
    const silence = new Float32Array((model.clipSamples ?? model.file.lengths.least) * model.channels);
    await (model instanceof MelExtractor ? (await model.extract(silence)).frames() : model.classify(silence));
    return model;
  } catch (error) {
    await model.close();
    throw error;
  }
}
