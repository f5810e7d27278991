import * as core from "@litertjs/core";
import { MelError } from "./error.js";

/** A .tflite file's bytes, or its address. */
export type ModelSource = Uint8Array | ArrayBuffer | Blob | URL | string;

/** Loads LiteRT.js from the folder that holds its wasm files. Call it once, before any model is opened. */
export const loadLiteRt: typeof core.loadLiteRt = (folder, options) =>
  core.loadLiteRt(folder, options).catch((cause) => {
    throw new MelError(
      `LiteRT.js did not load from ${folder}. Check the connection, that the server has that folder's .js and .wasm ` +
        "files, and that the browser allows WebAssembly. Then reload the page.",
      { cause },
    );
  });

export async function bytesOf(source: ModelSource): Promise<Uint8Array> {
  if (!(typeof source === "string" || source instanceof URL)) {
    return new Uint8Array(await new Response(source as BodyInit).arrayBuffer());
  }
  const refuse = (cause: unknown): never => {
    throw new MelError(`${source} could not be fetched. Check the address and the connection.`, { cause });
  };
  const response = await fetch(source).catch(refuse);
  if (!response.ok) throw new MelError(`Fetching ${source} gave status ${response.status}. Check the address.`);
  return new Uint8Array(await response.arrayBuffer().catch(refuse));
}
