package tflite.mel.demo

import tflite.mel.MelExtractor

private const val SECONDS_SHOWN = 4

/** Draws live features until its thread is interrupted. It closes the source that it opens. */
fun listen(extractor: MelExtractor, levels: Levels, display: Display, openSource: (sampleRate: Int) -> AudioSource) {
    val frames = SECONDS_SHOWN * extractor.sampleRate / extractor.hop
    val spectrogram = Spectrogram(frames, extractor.bands, ColorMap(levels.quietest, levels.loudest))
    val stream = extractor.stream(spectrogram::add)
    val chunk = ShortArray(checkNotNull(extractor.chunkSamples))
    val meter = LiveMeter(chunkMs = 1000.0 * chunk.size / extractor.sampleRate)
    display.show(spectrogram)
    openSource(extractor.sampleRate).use { source ->
        while (!Thread.currentThread().isInterrupted) {
            source.read(chunk)
            val start = System.nanoTime()
            stream.push(chunk)
            meter.add(chunk, System.nanoTime() - start)?.let(display::report)
            display.redraw()
        }
    }
}
