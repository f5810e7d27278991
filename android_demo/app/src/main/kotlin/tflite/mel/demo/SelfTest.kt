package tflite.mel.demo

import tflite.mel.MelExtractor
import kotlin.math.abs
import kotlin.math.max

/** The project's tolerances for a float32 model: this much error, in values down to [WITHIN_DB] under the strongest. */
const val LIMIT_DB = 0.01f
private const val WITHIN_DB = 80f

class SelfTestResult(val worstErrorDb: Float) {
    /** NaN fails. */
    val passed = worstErrorDb <= LIMIT_DB
}

/** Streams the bundled clip as the microphone's audio is, and scores it against TensorFlow's features. */
fun selfTest(sampleRate: Int, bundled: Bundled, display: Display) =
    MelExtractor(bundled.spectrogramModel(sampleRate)).use { selfTest(it, bundled, display) }

private fun selfTest(extractor: MelExtractor, bundled: Bundled, display: Display) {
    val levels = bundled.levels()
    val expected = bundled.features(extractor.sampleRate)
    val frames = ArrayList<FloatArray>()
    val stream = extractor.stream { frames.add(it.clone()) }
    stream.push(bundled.clip())
    stream.flush()
    check(frames.size * extractor.bands == expected.size) {
        "The model gave ${frames.size * extractor.bands} values, but the test vector has ${expected.size}. " +
            "Run make_assets.py again."
    }

    val spectrogram = Spectrogram(frames.size, extractor.bands, ColorMap(levels.quietest, levels.loudest))
    frames.forEach(spectrogram::add)
    display.show(spectrogram, scores = null, extractor.sampleRate)
    display.report(SelfTestResult(worstErrorDb(frames.flatMap { it.asList() }, expected, levels.dbPerUnit)))
}

internal fun worstErrorDb(got: List<Float>, expected: FloatArray, dbPerUnit: Float): Float {
    val lowestScored = expected.max() - WITHIN_DB / dbPerUnit
    var worst = 0f
    for (index in expected.indices) {
        val isOutOfScope = expected[index] < lowestScored && got[index] < lowestScored && got[index].isFinite()
        if (!isOutOfScope) worst = max(worst, abs(got[index] - expected[index]) * dbPerUnit)
    }
    return worst
}
