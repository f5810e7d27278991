import CRC32 from "crc-32";
import { Clipping } from "./clipping.js";
import { MelError } from "./error.js";
import { type Axes, FORMAT, Lengths, type Metadata } from "./metadata.js";
import { migrated } from "./migration.js";
import { shapeFor } from "./named.js";
import { Table } from "./table.js";
import { TensorInfo } from "./tensors.js";

/** A .tflite file that is known to be ours, whole, and of a kind that LiteRT.js runs. */
export class ModelFile {
  readonly metadata: Metadata;
  readonly lengths: Lengths;
  readonly clipping: Clipping | null;
  readonly axes: Axes;
  readonly inputs: TensorInfo[];
  readonly outputs: TensorInfo[];

  private constructor(readonly bytes: Uint8Array) {
    const root = Table.root(bytes);
    this.metadata = readMetadata(root);
    // An interpreter trusts a file's structure, so a damaged one could take the page down.
    if (!checksumHolds(root, bytes)) throw new RangeError("the checksum does not match");
    const { options, layout } = this.metadata;
    if (options.batch !== 1) {
      throw new MelError(`This model takes ${options.batch} clips at once. Convert it without --batch.`);
    }
    this.lengths = new Lengths(this.metadata);
    this.clipping = Clipping.of(this.metadata, this.lengths);
    this.axes = layout;
    const graph = root.tables(2)[0];
    const tensors = graph.tables(0);
    this.inputs = graph.ints(1).map((index) => new TensorInfo(tensors[index]));
    this.outputs = graph.ints(2).map((index) => new TensorInfo(tensors[index]));
  }

  static parse(bytes: Uint8Array): ModelFile {
    if (String.fromCharCode(...bytes.subarray(4, 8)) !== "TFL3") {
      throw new MelError("This is not a .tflite file. Make one with: tflite-mel convert SPEC -o FILE");
    }
    try {
      return new ModelFile(bytes.slice());
    } catch (cause) {
      if (cause instanceof MelError) throw cause;
      const fix = "Copy it again, or convert it again.";
      throw new MelError(`This model is damaged, cut short, or changed since it was converted. ${fix}`, { cause });
    }
  }

  /** Returns the first output's shape without its batch axis, for a whole clip of this length. */
  resultShape(samples: number): number[] {
    const { options, timing, layout, labels, growth } = this.metadata;
    const shape = this.outputs[0].shape.slice(1);
    if (labels || options.samples || layout.has_fixed_steps) return shape;
    if (growth) return shapeFor(growth, this.lengths.resampled(samples), shape);
    if (this.axes.flatten || timing.whole_clip.some((stage) => /multiple|limit/.test(stage))) {
      throw new MelError(
        "LiteRT.js must be told this model's output shape, which its metadata does not give for each length. " +
          "Convert it again with this release of tflite-mel.",
      );
    }
    return shape.with(timing.time_axis, this.lengths.stepsOfClip(samples));
  }

  /** Returns the shape of each named result without its batch axis, or else that of the first output alone. */
  resultShapes(samples: number): number[][] {
    const length = this.lengths.resampled(samples);
    const named = this.metadata.results?.outputs;
    if (!named) return [this.resultShape(samples)];
    return named.map((output, place) => shapeFor(output.growth, length, this.outputs[place].shape.slice(1)));
  }

  /** Returns a copy of a model of any length that takes `samples`. LiteRT.js cannot resize a loaded model. */
  resized(samples: number): Uint8Array {
    const bytes = this.bytes.slice();
    const view = new DataView(bytes.buffer);
    const write = ({ shapePositions }: TensorInfo, shape: number[]) => {
      for (const positions of shapePositions) positions.forEach((at, axis) => view.setInt32(at, shape[axis], true));
    };
    write(this.inputs[0], this.inputs[0].shape.with(1, samples));
    this.resultShapes(samples).forEach((shape, place) => write(this.outputs[place], [1, ...shape]));
    return bytes;
  }
}

function entryNamed(root: Table, name: string): Table | undefined {
  const entry = root.tables(6).find((each) => each.text(0) === name);
  return entry && root.tables(4)[entry.int(1)];
}

function readMetadata(root: Table): Metadata {
  const entry = entryNamed(root, "tflite_mel");
  if (!entry) {
    throw new MelError(
      "This model holds no Spec: tflite-mel did not make it, or it is damaged. " +
        "Use a file from tflite-mel convert. To run a classifier, give it a front end with tflite-mel join.",
    );
  }
  const metadata: Metadata = JSON.parse(entry.text(0));
  if (metadata.format > FORMAT) {
    throw new MelError(
      `This model has format ${metadata.format}, but this module reads up to ${FORMAT}. ` +
        "Upgrade the module: copy it from the release of tflite-mel that made the model.",
    );
  }
  return migrated(metadata);
}

function checksumHolds(root: Table, bytes: Uint8Array): boolean {
  const start = entryNamed(root, "tflite_mel_crc32")?.positions(0, 1)[0];
  if (start === undefined) return false;
  const checksum = CRC32.buf(bytes.subarray(start + 4), CRC32.buf(bytes.subarray(0, start)));
  return checksum === new DataView(bytes.buffer).getInt32(start, true);
}
