// Runs a model from `tflite-mel convert` or `join` on LiteRT.js, on whole clips or on a stream.

export { loadLiteRt } from "@litertjs/core";
export { MelError } from "./error.js";
export type { Spec } from "./metadata.js";
export { type Features, MelClassifier, MelExtractor, type ModelSource, openModel } from "./models.js";
export type { Audio } from "./samples.js";
export type { MelStream } from "./stream.js";
