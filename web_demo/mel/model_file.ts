import CRC32 from "crc-32";
import { Clipping } from "./clipping.js";
import { MelError } from "./error.js";
import { type Axes, FORMAT, Lengths, type Metadata } from "./metadata.js";
import { migrated } from "./migration.js";
import { Table } from "./table.js";

/** By their codes in the schema. LiteRT.js takes and gives no others. */
const SUPPORTED_TYPES: Record<number, string> = { 0: "float32", 2: "int32", 3: "uint8" };
const OTHER_TYPES: Record<number, string> = { 1: "float16", 4: "int64", 6: "bool", 7: "int16", 9: "int8" };

/** An input or output. An integer `q` in it stands for `(q - zeroPoint) * scale`. */
export interface TensorInfo {
  name: string;
  shape: number[];
  scale: number;
  zeroPoint: number;
  /** Where its sizes lie in the file: in its shape, and in its signature if it has one. */
  shapePositions: number[][];
}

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
    const fix = "Convert it with --precision float32, and without --input-type and --output-type.";
    const fixOfScores = "Join it with --output-type float32, and with no output that is not scores.";
    this.inputs = graph.ints(1).map((index) => describe(tensors[index], fix));
    this.outputs = graph.ints(2).map((index) => describe(tensors[index], this.metadata.labels ? fixOfScores : fix));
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

  /** Of the first output without its batch axis, for a whole clip of this length. */
  resultShape(samples: number): number[] {
    const { options, timing, layout, labels } = this.metadata;
    const shape = this.outputs[0].shape.slice(1);
    if (labels || options.samples || layout.has_fixed_steps) return shape;
    if (this.axes.flatten || timing.whole_clip.some((stage) => /multiple|limit/.test(stage))) {
      throw new MelError(
        "LiteRT.js must be told this model's output shape, which its metadata does not give for each length. " +
          "Convert it with --seconds.",
      );
    }
    return shape.with(timing.time_axis, this.lengths.stepsOfClip(samples));
  }

  /** A copy of a model of any length, made for this one. LiteRT.js cannot resize a model that it has loaded. */
  resized(samples: number): Uint8Array {
    const bytes = this.bytes.slice();
    const view = new DataView(bytes.buffer);
    const write = ({ shapePositions }: TensorInfo, shape: number[]) => {
      for (const positions of shapePositions) positions.forEach((at, axis) => view.setInt32(at, shape[axis], true));
    };
    write(this.inputs[0], this.inputs[0].shape.with(1, samples));
    write(this.outputs[0], [this.outputs[0].shape[0], ...this.resultShape(samples)]);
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

function describe(tensor: Table, fix: string): TensorInfo {
  const [type, name, quantization] = [tensor.byte(1), tensor.text(3), tensor.table(4)];
  if (!SUPPORTED_TYPES[type]) {
    throw new MelError(
      `This model's '${name}' is ${OTHER_TYPES[type] ?? "a type"}, which LiteRT.js does not have. ${fix}`,
    );
  }
  return {
    name,
    shape: tensor.ints(0),
    // A classifier may give plain integers, such as a class's index.
    scale: quantization?.floats(2)[0] || 1,
    zeroPoint: quantization?.ints(3, 8)[0] ?? 0,
    shapePositions: [tensor.positions(0, 4), tensor.positions(7, 4)],
  };
}
