package tflite.mel

/** The features of one clip. A quantized model's are dequantized. */
public class Features internal constructor(private val layout: Layout) {
    /** Row-major in [shape], which is how a model trained on this Spec takes them. */
    public val values: FloatArray = FloatArray(layout.size)

    /** `[frames, bands]`, or the layout that the Spec asks for. */
    public val shape: IntArray get() = layout.shape.clone()

    /** With patches, the frames of all of them. */
    public val frames: Int get() = layout.frames

    public val bands: Int get() = layout.bands

    /** One value, whatever the layout. */
    public operator fun get(frame: Int, band: Int): Float {
        if (frame !in 0 until frames || band !in 0 until bands) {
            throw MelException("There is no frame $frame, band $band in $frames frames of $bands bands.")
        }
        return values[layout.index(frame, band)]
    }
}
