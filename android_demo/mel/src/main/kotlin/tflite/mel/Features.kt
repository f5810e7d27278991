package tflite.mel

/**
 * The features of one clip. A quantized model's are dequantized.
 *
 * Where the Spec flattens them, they have only [values] and [shape], and the rest throws a [MelException].
 */
public class Features internal constructor(
    private val sizes: List<Int>,
    axes: Axes,
    /** Row-major in [shape], which is how a model trained on this Spec takes them. */
    public val values: FloatArray,
) {
    private val layout by lazy { Layout(sizes, axes) }

    /** `[frames, bands]`, or the layout that the Spec asks for. */
    public val shape: IntArray get() = sizes.toIntArray()

    /** With patches, the frames of all of them. */
    public val frames: Int get() = layout.frames

    /** Where the Spec cuts them into channels, the bands of all of those. */
    public val bands: Int get() = layout.bands

    /** One value, whatever the layout. */
    public operator fun get(frame: Int, band: Int): Float {
        if (frame !in 0 until frames || band !in 0 until bands) {
            throw MelException("There is no frame $frame, band $band in $frames frames of $bands bands.")
        }
        return values[layout.index(frame, band)]
    }
}
