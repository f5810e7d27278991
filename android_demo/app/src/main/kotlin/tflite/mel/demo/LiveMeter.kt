package tflite.mel.demo

import kotlin.math.max

/** How the latest chunks went. Times are in milliseconds. */
data class Reading(val chunkMs: Double, val meanMs: Double, val worstMs: Double, val isSilent: Boolean)

/** Sums up each half second of chunks, which is as often as a person can read it. */
class LiveMeter(private val chunkMs: Double) {
    private var chunks = 0
    private var totalNanos = 0L
    private var worstNanos = 0L
    private var isSilent = true

    /** Gives a reading when this chunk completes one. */
    fun add(chunk: ShortArray, nanos: Long): Reading? {
        chunks++
        totalNanos += nanos
        worstNanos = max(worstNanos, nanos)
        // Android gives zeros, and no error, when the microphone is muted or another app has it.
        isSilent = isSilent && chunk.all { it.toInt() == 0 }
        if (chunks * chunkMs < 500) return null
        val reading = Reading(chunkMs, totalNanos / 1e6 / chunks, worstNanos / 1e6, isSilent)
        chunks = 0
        totalNanos = 0
        worstNanos = 0
        isSilent = true
        return reading
    }
}
