// Files that `tflite-mel verify MODEL audio.wav --against features.npy` takes.

/** float32 [frames, bands] */
export function saveFeatures(frames: Float32Array[]): void {
  const fields = `{'descr': '<f4', 'fortran_order': False, 'shape': (${frames.length}, ${frames[0].length})}`;
  const header = `${fields.padEnd(117)}\n`;
  save("features.npy", [Uint8Array.of(0x93), "NUMPY", Uint8Array.of(1, 0, header.length, 0), header, ...frames]);
}

/** As floats, so that it holds the very samples that the model got. */
export function saveAudio(mono: Float32Array, sampleRate: number): void {
  const [isFloat, channels, bytesASample] = [3, 1, 4];
  const format = [
    Uint16Array.of(isFloat, channels),
    Uint32Array.of(sampleRate, sampleRate * bytesASample),
    Uint16Array.of(bytesASample, 8 * bytesASample),
  ];
  const header = ["RIFF", Uint32Array.of(36 + mono.byteLength), "WAVEfmt ", Uint32Array.of(16), ...format];
  save("audio.wav", [...header, "data", Uint32Array.of(mono.byteLength), mono]);
}

function save(download: string, parts: (string | ArrayBufferView)[]): void {
  const href = URL.createObjectURL(new Blob(parts as BlobPart[]));
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
