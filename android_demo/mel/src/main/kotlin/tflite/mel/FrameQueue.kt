package tflite.mel

/** Frames that wait to be given, in memory that is allocated once. */
internal class FrameQueue(private val capacity: Int, bands: Int) {
    private val frames = Array(capacity) { FloatArray(bands) }
    private var first = 0

    var size = 0
        private set

    /** The array to fill with the next frame. */
    fun add(): FloatArray {
        check(size < capacity) { "more than $capacity frames are held back" }
        return frames[(first + size++) % capacity]
    }

    fun remove(): FloatArray {
        val frame = frames[first]
        first = (first + 1) % capacity
        size--
        return frame
    }

    fun clear() {
        size = 0
    }
}
