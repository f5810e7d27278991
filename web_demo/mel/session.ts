import { type CompiledModel, getGlobalLiteRtPromise, loadAndCompile, Tensor } from "@litertjs/core";
import { MelError } from "./error.js";
import type { ModelFile } from "./model_file.js";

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

  /** Gives each output, dequantized. */
  run(waveform: Float32Array, state?: Float32Array): Promise<Float32Array[]> {
    return this.turns.take(async () => {
      if (this.isClosed) throw new MelError("This model is closed, and so are its streams. Open it again.");
      const { inputs, outputs, lengths } = this.file;
      const samples = waveform.length / lengths.channels;
      await this.resize(samples);
      const given = { [inputs[0].name]: tensorOf(waveform, inputs[0].shape.with(1, samples)) };
      if (state) given[inputs[1].name] = tensorOf(state, inputs[1].shape);
      let results: Record<string, Tensor> = {};
      try {
        results = await explained("run", this.compiled.run(given));
        return outputs.map(({ name, scale, zeroPoint }) => {
          const values = results[name].toTypedArray();
          return values instanceof Float32Array ? values : Float32Array.from(values, (q) => (q - zeroPoint) * scale);
        });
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

function tensorOf(values: Float32Array, shape: number[]): Tensor {
  return new Tensor(values as Float32Array<ArrayBuffer>, shape);
}

function compile(bytes: Uint8Array): Promise<CompiledModel> {
  // A GPU may compute in float16, in which a power spectrum overflows.
  return explained("load", loadAndCompile(bytes, { accelerator: "wasm" }));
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
