package tflite.mel

/** Gets a stream's frames in order, on the thread that pushes. */
public fun interface FrameListener {
    /** [frame] has one value for each band. The array is reused, so copy what you keep. */
    public fun onFrame(frame: FloatArray)
}
