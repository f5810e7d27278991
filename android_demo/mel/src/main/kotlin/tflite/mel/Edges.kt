package tflite.mel

import kotlin.math.max

/** The latest samples of a stream, mixed to mono, and the padding that a whole-clip model would make of them. */
internal class Edges(private val framing: Framing, private val layout: StreamLayout) {
    // A model with no history of its own samples pads their edges itself.
    private val callerPads = layout.history > 0
    private val isMirrored = callerPads && framing.padMode != PadMode.ZEROS

    /** The samples that the caller must make for the start, and for the end. */
    val before = if (isMirrored) max(0, framing.before) else 0
    val after = if (callerPads) max(0, framing.after) else 0

    /** The start is made from this many of the first samples, and so must wait for them. */
    val startSamples = max(if (before > 0) before + 1 else 0, if (layout.extrapolates) 2 else 0)

    // A reflection reaches one past the padding's length, and pre-emphasis one further.
    private val latest = DoubleArray(max(before, after) + 2)

    var received = 0L
        private set

    /** What pre-emphasis takes for the sample before the first. */
    var beforeFirst = 0.0
        private set

    fun add(sample: Double) {
        // Pre-emphasis from this sample gives 3 x[0] - x[1].
        if (layout.extrapolates && received == 1L) beforeFirst = (sample - 2.0 * latest[0]) / layout.preemphasis
        latest[(received++ % latest.size).toInt()] = sample
    }

    fun clear() {
        received = 0
    }

    /** One of the latest samples, by its number in the stream. */
    fun sample(index: Long): Double = latest[(index % latest.size).toInt()]

    /** The padding [distance] samples before the first. Ask before more than `before + 1` have come. */
    fun beforeStart(distance: Int): Double = emphasised(inward(distance))

    /** The padding [distance] samples after the latest. */
    fun afterEnd(distance: Int): Double = if (isMirrored) emphasised(received - 1 - inward(distance)) else 0.0

    /** How far inside the clip the sample lies that the padding shows at this distance outside it. */
    private fun inward(distance: Int): Long = when (framing.padMode) {
        PadMode.REFLECT -> distance.toLong()
        PadMode.SYMMETRIC -> distance - 1L
        else -> 0L
    }

    /** A Spec pads after its pre-emphasis. */
    private fun emphasised(index: Long): Double =
        sample(index) - layout.preemphasis * if (index > 0) sample(index - 1) else beforeFirst
}
