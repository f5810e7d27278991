package tflite.mel

/** Where each value lies in one clip's features, whichever axes the Spec asks for. Patches follow each other. */
internal class Layout(val shape: IntArray, metadata: Metadata) {
    private val bandsFirst = metadata.bandsFirst
    private val lastAxis = shape.lastIndex - if (metadata.hasChannelAxis) 1 else 0
    private val framesPerPatch = shape[if (bandsFirst) lastAxis else lastAxis - 1]

    val size = shape.fold(1, Int::times)
    val bands = shape[if (bandsFirst) lastAxis - 1 else lastAxis]
    val frames = size / bands

    fun index(frame: Int, band: Int): Int {
        if (!bandsFirst) return frame * bands + band
        val patch = frame / framesPerPatch
        return (patch * bands + band) * framesPerPatch + frame % framesPerPatch
    }
}
