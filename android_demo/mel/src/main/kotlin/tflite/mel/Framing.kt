package tflite.mel

internal enum class PadMode { ZEROS, REFLECT, SYMMETRIC, EDGE }

/**
 * Frame `t` is [length] samples, starting at `t * hop - before`.
 *
 * [before] and [after] are the samples added at each end of the clip or, when negative, ignored there.
 */
internal class Framing(val length: Int, val hop: Int, val before: Int, val after: Int, val padMode: PadMode) {
    /** In Long, since a microphone passes 2^31 samples in a day or two. */
    fun count(samples: Long): Long {
        val spare = before + samples + after - length
        return if (spare < 0) 0 else 1 + spare / hop
    }
}
