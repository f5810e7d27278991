package tflite.mel

import kotlin.math.max

/** The latest samples of a stream, and the padding that a whole-clip model would make of them. */
internal class Edges(private val framing: Framing, private val preemphasis: Double) {
    // A reflection reaches one past the padding's length, and pre-emphasis one further.
    private val latest = FloatArray(max(0, max(framing.before, framing.after)) + 2)

    var received = 0L
        private set

    fun add(sample: Float) {
        latest[(received++ % latest.size).toInt()] = sample
    }

    fun clear() {
        received = 0
    }

    /** One of the latest samples, by its number in the stream. */
    fun sample(index: Long): Float = if (index < 0) 0f else latest[(index % latest.size).toInt()]

    /** The padding [distance] samples before the first. Ask before more than `before + 1` have come. */
    fun beforeStart(distance: Int): Double = if (isMirrored) emphasised(inward(distance)) else 0.0

    /** The padding [distance] samples after the latest. */
    fun afterEnd(distance: Int): Double = if (isMirrored) emphasised(received - 1 - inward(distance)) else 0.0

    val isMirrored get() = framing.padMode != PadMode.ZEROS

    /** How far inside the clip the sample lies that the padding shows at this distance outside it. */
    private fun inward(distance: Int): Long = when (framing.padMode) {
        PadMode.REFLECT -> distance.toLong()
        PadMode.SYMMETRIC -> distance - 1L
        else -> 0L
    }

    /** A Spec pads after its pre-emphasis. */
    private fun emphasised(index: Long): Double = sample(index) - preemphasis * sample(index - 1)
}
