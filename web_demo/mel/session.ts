import { type CompiledModel, getGlobalLiteRtPromise, loadAndCompile, Tensor } from "@litertjs/core";
import { withCasts } from "./casts.js";
import { MelError } from "./error.js";
import type { ModelFile } from "./model_file.js";
import type { Stored } from "./tensors.js";

/** Runs jobs one after another, in the order in which they were given. */
export class Turns {
  private last: Promise<unknown> = Promise.resolve();

  take<T>(job: () => Promise<T> | T): Promise<T> {
    const result = this.last.then(job);
    this.last = result.catch(() => {});
    return result;
  }
}

/** LiteRT.js's side of a model, which its streams share. */
export class Session {
  private readonly turns = new Turns();
  private isClosed = false;
  private resizedTo?: number;

  private constructor(
    private readonly file: ModelFile,
    private compiled: CompiledModel,
  ) {}

  static async open(file: ModelFile): Promise<Session> {
    if (!(await getGlobalLiteRtPromise())) {
      throw new MelError("LiteRT.js is not loaded. First call loadLiteRt() with the address of its wasm folder.");
    }
    return new Session(file, await compile(file.bytes));
  }

  /** Runs the model once. It gives the outputs dequantized, and a stream's next states as they are stored. */
  run(waveform: Float32Array, states: Stored[] = []): Promise<{ results: Float32Array[]; states: Stored[] }> {
    return this.turns.take(async () => {
      if (this.isClosed) throw new MelError("This model is closed, and so are its streams. Open it again.");
      const { outputs, lengths } = this.file;
      const [audio, ...stateInputs] = this.file.inputs;
      const samples = waveform.length / lengths.channels;
      await this.resize(samples);
      const stored = audio.isFloat ? waveform : waveform.map((sample) => audio.quantized(sample));
      const given = { [audio.name]: tensorOf(stored, audio.shape.with(1, samples)) };
      stateInputs.forEach(({ name, shape }, index) => (given[name] = tensorOf(states[index], shape)));
      let results: Record<string, Tensor> = {};
      try {
        results = await explained("run", this.compiled.run(given));
        const values = outputs.map(({ name }) => results[name].toTypedArray());
        const next = values.splice(outputs.length - states.length);
        return { results: values.map((each, index) => outputs[index].dequantized(each)), states: next };
      } finally {
        for (const tensor of [...Object.values(given), ...Object.values(results)]) tensor.delete();
      }
    });
  }

  close(): Promise<void> {
    return this.turns.take(() => {
      this.isClosed = true;
      this.compiled.delete();
    });
  }

  private async resize(samples: number): Promise<void> {
    const { options } = this.file.metadata;
    if (options.samples || options.stream || samples === this.resizedTo) return;
    const resized = await compile(this.file.resized(samples));
    this.compiled.delete();
    [this.compiled, this.resizedTo] = [resized, samples];
  }
}

function tensorOf(values: Stored, shape: number[]): Tensor {
  return new Tensor(values as Float32Array<ArrayBuffer>, shape);
}

function compile(bytes: Uint8Array): Promise<CompiledModel> {
  // A GPU may compute in float16, in which a power spectrum overflows.
  return explained("load", loadAndCompile(withCasts(bytes), { accelerator: "wasm" }));
}

async function explained<T>(verb: string, action: Promise<T>): Promise<T> {
  try {
    return await action;
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message.replace(/\.$/, "") : cause;
    throw new MelError(`LiteRT.js could not ${verb} this model: ${reason}. Check it with: tflite-mel inspect`, {
      cause,
    });
  }
}
