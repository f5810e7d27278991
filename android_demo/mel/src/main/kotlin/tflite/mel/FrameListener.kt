package tflite.mel

/** Gets a stream's frames, or its rows of scores, in order, on the thread that pushes. */
public fun interface FrameListener {
    /** [frame] has one value for each band, or each class. The array is reused, so copy what you keep. */
    public fun onFrame(frame: FloatArray)
}
