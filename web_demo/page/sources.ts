// The microphone and audio files, as mono samples at a model's rate.

import { MelError } from "../mel/index.js";
import { joined } from "../mel/samples.js";

/** The page keeps all that it hears, to show and to save it. */
export const MAX_SECONDS = 300;
const MAX_BYTES = 200e6;

const REFUSALS: Record<string, string> = {
  NotAllowedError: "The microphone was refused. Allow it in this site's settings and press Listen, or open a file.",
  NotFoundError: "No microphone was found. Connect one and press Listen, or open a file.",
};

export class Microphone {
  private readonly contexts: AudioContext[] = [];

  private constructor(private readonly media: MediaStream) {}

  /** `onLost` is called if it is unplugged, or its permission is taken back. */
  static async open(onLost: () => void): Promise<Microphone> {
    if (!navigator.mediaDevices) {
      throw new MelError("A browser gives the microphone only to localhost and HTTPS pages. Open a file instead.");
    }
    // These would change the features.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    const media = await navigator.mediaDevices.getUserMedia({ audio }).catch((error: Error) => {
      const other = `The microphone did not open (${error.message}). Close other programs that use it, and try again.`;
      throw new MelError(REFUSALS[error.name] ?? other);
    });
    media.getAudioTracks()[0].onended = onLost;
    return new Microphone(media);
  }

  /** If the device has another rate, the browser resamples. */
  async listen(sampleRate: number, onSamples: (samples: Float32Array) => void): Promise<void> {
    try {
      const context = new AudioContext({ sampleRate });
      this.contexts.push(context);
      await context.audioWorklet.addModule("capture.js");
      const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 } as const;
      const capture = new AudioWorkletNode(context, "capture", mono);
      capture.port.onmessage = ({ data }: MessageEvent<Float32Array[]>) => {
        if (this.media.active) onSamples(joined(...data));
      };
      context.createMediaStreamSource(this.media).connect(capture);
    } catch (cause) {
      const fix = "Convert the model with the microphone's own rate, as in --input-rate 48000.";
      throw new MelError(`This browser cannot record at ${sampleRate} Hz. ${fix}`, { cause });
    }
  }

  close(): void {
    for (const track of this.media.getTracks()) track.stop();
    for (const context of this.contexts.splice(0)) void context.close();
  }
}

/** The rate of this device's audio. */
export function deviceRate(): number {
  const context = new AudioContext();
  void context.close();
  return context.sampleRate;
}

/** The browser decodes it, and resamples it if its rate differs. */
export async function decoded(file: File, sampleRate: number): Promise<Float32Array> {
  const tooLong = new MelError(`${file.name} is too long. This page takes ${MAX_SECONDS / 60} minutes. Cut it first.`);
  if (file.size > MAX_BYTES) throw tooLong;
  const context = new OfflineAudioContext(1, 1, sampleRate);
  const buffer = await context.decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new MelError(
      `${file.name} is neither a .tflite model nor audio that this browser reads. Try WAV, FLAC or MP3.`,
    );
  });
  if (buffer.duration > MAX_SECONDS) throw tooLong;
  const mono = new Float32Array(buffer.length);
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    buffer.getChannelData(channel).forEach((sample, index) => (mono[index] += sample / buffer.numberOfChannels));
  }
  return mono;
}
