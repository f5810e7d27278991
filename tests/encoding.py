"""Audio files of many formats, as FFmpeg writes them."""

import io

import av

# By a file's suffix.
FORMATS = {
    "mp3": ("mp3", "libmp3lame"), "opus": ("ogg", "libopus"), "webm": ("webm", "libopus"), "aac": ("adts", "aac"),
    "m4a": ("mp4", "aac"), "3gp": ("3gp", "aac"), "oga": ("ogg", "flac"), "flac": ("flac", "flac"),
    "aiff": ("aiff", "pcm_s16be"), "au": ("au", "pcm_s16be"), "caf": ("caf", "pcm_s16be"), "w64": ("w64", "pcm_s16le"),
}  # fmt: skip


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def encoded(audio, suffix, rate=16000, *, piped=False, options=None):
    """Into a pipe, an encoder cannot go back to write the length."""
    container_format, codec = FORMATS[suffix]
    with av.open(file := Pipe() if piped else io.BytesIO(), "w", container_format) as container:
        stream = container.add_stream(codec, rate, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(audio[None], "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
