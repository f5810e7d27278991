package tflite.mel

/** Where each cell lies in one clip's features, whichever axes the Spec asks for. Patches follow each other. */
internal class Layout(val shape: IntArray, card: Card) {
    private val bandsFirst = card.bandsFirst
    private val lastAxis = shape.lastIndex - if (card.hasChannelAxis) 1 else 0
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
