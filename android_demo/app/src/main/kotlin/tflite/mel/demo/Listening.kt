package tflite.mel.demo

import tflite.mel.EventListener
import tflite.mel.MelClassifier
import tflite.mel.MelExtractor
import kotlin.math.roundToInt

private const val SECONDS_SHOWN = 4

/** Shows live features, scores and events until its thread is interrupted. It closes [source]. */
fun listen(source: AudioSource, bundled: Bundled, display: Display): Unit = source.use {
    // Each model resamples by itself, so both get the source's samples as they are.
    MelExtractor(bundled.spectrogramModel(source.sampleRate)).use { extractor ->
        MelClassifier(bundled.keywordModel(source.sampleRate)).use { classifier ->
            showLive(source, extractor, classifier, bundled.levels(), display)
        }
    }
}

private fun showLive(
    source: AudioSource,
    extractor: MelExtractor,
    classifier: MelClassifier,
    levels: Levels,
    display: Display,
) {
    val frames = (SECONDS_SHOWN * extractor.frameRate).roundToInt()
    val spectrogram = Spectrogram(frames, extractor.bands, ColorMap(levels.quietest, levels.loudest))
    val latest = LatestScores(classifier.labels)
    val words = object : EventListener {
        override fun onEvent(label: String, index: Int, seconds: Double, score: Float) = display.heard(label, seconds)

        override fun onHeard(index: Int, seconds: Double, score: Float) = latest.markHeard(index)
    }
    val features = extractor.stream(spectrogram::add)
    val scores = classifier.eventStream(latest::add, words)
    scores.prime()
    val chunk = ShortArray(checkNotNull(extractor.chunkSamples))
    val meter = LiveMeter(chunkMs = 1000.0 * chunk.size / source.sampleRate)
    display.show(spectrogram, latest, source.sampleRate)
    while (!Thread.currentThread().isInterrupted) {
        source.read(chunk)
        val start = System.nanoTime()
        features.push(chunk)
        scores.push(chunk)
        meter.add(chunk, System.nanoTime() - start)?.let(display::report)
        display.redraw()
    }
}
