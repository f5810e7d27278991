"""The main job from end to end, on a made-up voice or on the recording that you name. It writes into out/."""

import shlex
import subprocess
import sys
from pathlib import Path

import soundfile

from tflite_mel.signals import speech_like


def run(*arguments: str) -> None:
    print(f"\n$ tflite-mel {shlex.join(arguments)}", flush=True)
    if status := subprocess.run([sys.executable, "-m", "tflite_mel", *arguments]).returncode:
        sys.exit(status)


Path("out").mkdir(exist_ok=True)
audio = sys.argv[1] if len(sys.argv) > 1 else "out/voice.wav"
if len(sys.argv) == 1:
    soundfile.write(audio, speech_like(16000, 48000), 16000)

run("convert", "whisper", "-o", "out/whisper.tflite")
run("extract", "out/whisper.tflite", audio, "-o", "out/features.npy", "--plot", "out/features.png")
run("verify", "out/whisper.tflite", audio)
