// What each button and each dropped file does.

import { loadLiteRt, MelClassifier, MelError, MelExtractor, openModel } from "../mel/index.js";
import { Turns } from "../mel/session.js";
import { Analysis } from "./analysis.js";
import { saveAudio, saveFeatures } from "./saving.js";
import { decoded, deviceRate, MAX_SECONDS, Microphone } from "./sources.js";
import { element, show, showError, type Shown, showStatus } from "./view.js";

const READY = "Press Listen, or drop a file on the page.";
const actions = new Turns();
let shown: Shown;
let microphone: Microphone | undefined;
/** The audio file that is shown, which a new model then runs on. */
let recording: File | undefined;

/** One at a time, and with its error shown. */
function act(action: () => Promise<void>): void {
  void actions.take(async () => {
    showError();
    try {
      await action();
    } catch (error) {
      closeMicrophone();
      showStatus(shown ? READY : "");
      showError(error);
    }
    if (!shown) return;
    element("#listen").textContent = microphone ? "Stop" : "Listen";
    element("#listen").disabled = element("#open").disabled = false;
    element("#save-features").disabled = element("#save-audio").disabled = !!microphone || !shown.features.rows.length;
    show(shown);
  });
}

async function load(): Promise<void> {
  await loadLiteRt("wasm/");
  const rate = deviceRate() === 44100 ? 44100 : 48000;
  const features = new Analysis(await MelExtractor.open(`models/mel-${rate}.tflite`));
  shown = { features, scores: new Analysis(await MelClassifier.open(`models/keywords-${rate}.tflite`)), names: {} };
  showStatus(READY);
}

function startAfresh(isMicrophone = false): Analysis[] {
  shown.features = new Analysis(shown.features.model, isMicrophone);
  shown.scores = new Analysis(shown.scores.model, isMicrophone);
  return [shown.features, shown.scores];
}

async function listen(): Promise<void> {
  showStatus("Waiting for the microphone…");
  const fail = (error: unknown) => act(() => stop().then(() => Promise.reject(error)));
  const own = await Microphone.open(() => fail(new MelError("The microphone was lost. Press Listen to try again.")));
  [microphone, recording] = [own, undefined];
  for (const analysis of startAfresh(true)) {
    await own.listen(analysis.model.sampleRate, (samples) => {
      analysis.push(samples).catch(fail);
      if (analysis.seconds >= MAX_SECONDS) act(stop);
    });
  }
  showStatus(`Listening, for up to ${MAX_SECONDS / 60} minutes.`);
  const animate = () => microphone === own && (show(shown), requestAnimationFrame(animate));
  animate();
}

function closeMicrophone(): void {
  microphone?.close();
  microphone = undefined;
}

async function stop(): Promise<void> {
  if (!microphone) return;
  closeMicrophone();
  showStatus(`Recorded ${shown.features.seconds.toFixed(1)} s.`);
  await Promise.all([shown.features.finish(), shown.scores.finish()]);
}

async function analyse(file: File): Promise<void> {
  showStatus(`Reading ${file.name}…`);
  const clips: Float32Array[] = [];
  for (const { model } of [shown.features, shown.scores]) clips.push(await decoded(file, model.sampleRate));
  recording = file;
  for (const [index, analysis] of startAfresh().entries()) {
    const step = 5 * analysis.model.sampleRate;
    for (let start = 0; start < clips[index].length; start += step) {
      await analysis.push(clips[index].subarray(start, start + step));
      show(shown);
      await new Promise((resume) => setTimeout(resume));
    }
    await analysis.finish();
  }
  if (!shown.features.rows.length) throw new MelError(`${file.name} is too short to give a frame. Use a longer clip.`);
  showStatus(`${file.name}, ${shown.features.seconds.toFixed(1)} s.`);
}

/** It takes the place of the page's model of the same kind. */
async function useModel(file: File): Promise<void> {
  let model;
  try {
    model = await openModel(file);
    // A Spec that flattens its features has no bands to draw.
    if (model instanceof MelExtractor) void model.bands;
  } catch (error) {
    await model?.close();
    throw error instanceof MelError ? new MelError(`${file.name}: ${error.message}`) : error;
  }
  const kind = model instanceof MelExtractor ? "features" : "scores";
  await shown[kind].model.close();
  Object.assign(shown, { [kind]: new Analysis(model), names: { ...shown.names, [kind]: file.name } });
  showStatus(`Loaded ${file.name}. ${READY}`);
}

async function open(files: File[]): Promise<void> {
  await stop();
  let audio = recording;
  for (const file of files) {
    const isModel = /\.tflite$/i.test(file.name) || (await file.slice(4, 8).text()) === "TFL3";
    if (isModel) await useModel(file);
    else audio = file;
  }
  if (audio) await analyse(audio);
}

function openLater(list: FileList | null | undefined): void {
  const files = Array.from(list ?? []);
  if (files.length) act(() => open(files));
}

const picker = element<HTMLInputElement>("#file");
picker.onchange = () => {
  openLater(picker.files);
  // The same file may be chosen again.
  picker.value = "";
};
element("#open").onclick = () => picker.click();
element("#listen").onclick = () => act(() => (microphone ? stop() : listen()));
element("#save-features").onclick = () => saveFeatures(shown.features.rows);
element("#save-audio").onclick = () => saveAudio(shown.features.audio, shown.features.model.sampleRate);
for (const name of ["dragover", "dragleave", "drop"] as const) {
  window.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") openLater(event.dataTransfer?.files);
  });
}
new ResizeObserver(() => shown && show(shown)).observe(element("canvas"));
act(load);
