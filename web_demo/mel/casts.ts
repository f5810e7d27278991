// LiteRT.js runs ops of every type, but refuses to load a model with an input or output of most of them.

import { Builder } from "flatbuffers";
import { Table } from "./table.js";

/** The schema's codes for int64, bool, int16 and int8. */
export const CAST_TYPES = [4, 6, 7, 9];
const CAST_OP = 53;
/** The file moves by a multiple of this, so that its weights stay aligned. */
const ALIGNMENT = 64;

/**
 * Returns the model with a float32 tensor and a CAST op in the place of each input or output of those types.
 *
 * A cast keeps each integer as it is, so the model computes exactly what it did. A flatbuffer's offsets only point
 * forwards, so the new tables go in front of the whole file, and point into it for all that stays the same.
 */
export function withCasts(bytes: Uint8Array): Uint8Array {
  const model = Table.root(bytes);
  const [graph, ...otherGraphs] = model.tables(2);
  const oldTensors = graph.tables(0);
  const needsCast = (index: number) => CAST_TYPES.includes(oldTensors[index].byte(1));
  if (![...graph.ints(1), ...graph.ints(2)].some(needsCast)) return bytes;

  const writer = new Writer(bytes);
  const opCodes = model.tables(1).map((each) => writer.kept(each.position));
  // Slot 0 is a byte, which is the first of a little-endian integer's four.
  const castCode = opCodes.push(writer.table({ 0: { int: CAST_OP }, 3: { int: CAST_OP } })) - 1;
  const tensors = oldTensors.map((each) => writer.kept(each.position));
  const operators = graph.tables(3).map((each) => writer.kept(each.position));
  const floatTwinOf = (index: number) => tensors.push(writer.table(writer.fieldsOf(oldTensors[index], 0, 3, 7))) - 1;
  const cast = (from: number, to: number) =>
    writer.table({ 0: { int: castCode }, 1: writer.ints([from]), 2: writer.ints([to]) });

  const [inputs, outputs] = [graph.ints(1), graph.ints(2)];
  inputs.forEach((index, at) => needsCast(index) && operators.unshift(cast((inputs[at] = floatTwinOf(index)), index)));
  outputs.forEach((index, at) => needsCast(index) && operators.push(cast(index, (outputs[at] = floatTwinOf(index)))));
  const newGraph = writer.table({
    0: writer.tables(tensors),
    1: writer.ints(inputs),
    2: writer.ints(outputs),
    3: writer.tables(operators),
  });
  // With no signature, LiteRT.js calls each input and output by its tensor's name.
  return writer.finish({
    0: { int: model.int(0) },
    1: writer.tables(opCodes),
    2: writer.tables([newGraph, ...otherGraphs.map((each) => writer.kept(each.position))]),
    ...writer.fieldsOf(model, 4),
  });
}

/** Each slot of a table holds a small integer, or the offset of something that was written before it. */
type Fields = Record<number, { int: number } | number>;

/** Writes a flatbuffer that ends with an existing one. Each method returns the offset of what it wrote. */
class Writer {
  private readonly builder: Builder;
  private readonly oldStart: number;

  constructor(old: Uint8Array) {
    this.builder = new Builder(ALIGNMENT * Math.ceil(old.length / ALIGNMENT + 1024));
    this.builder.prep(ALIGNMENT, old.length);
    // The vector's first four bytes are its length.
    this.oldStart = this.builder.createByteVector(old) - 4;
  }

  /** Returns the offset of what lies at this position in the existing file. */
  kept(position: number): number {
    return this.oldStart - position;
  }

  /** Returns those of an existing table's vectors and strings, in their own slots. */
  fieldsOf(table: Table, ...slots: number[]): Fields {
    const present = slots.filter((slot) => table.target(slot) !== undefined);
    return Object.fromEntries(present.map((slot) => [slot, this.kept(table.target(slot)!)]));
  }

  ints(values: number[]): number {
    return this.vector(values, (value) => this.builder.addInt32(value));
  }

  tables(offsets: number[]): number {
    return this.vector(offsets, (offset) => this.builder.addOffset(offset));
  }

  table(fields: Fields): number {
    this.builder.startObject(1 + Math.max(...Object.keys(fields).map(Number)));
    for (const [slot, value] of Object.entries(fields)) {
      if (typeof value === "number") this.builder.addFieldOffset(Number(slot), value, 0);
      else this.builder.addFieldInt32(Number(slot), value.int, null);
    }
    return this.builder.endObject();
  }

  finish(root: Fields): Uint8Array {
    this.builder.finish(this.table(root), "TFL3");
    return this.builder.asUint8Array();
  }

  private vector(items: number[], add: (item: number) => void): number {
    this.builder.startVector(4, items.length, 4);
    items.toReversed().forEach(add);
    return this.builder.endVector();
  }
}
