package tflite.mel

import java.nio.Buffer
import java.nio.ByteBuffer

/** An engine that a model and its streams share: one call at a time, and none after [close]. */
internal class Session(private val model: ModelFile, openEngine: (ByteBuffer) -> Engine) {
    private val engine = explained("load") { openEngine(model.content) }
    private val input = model.metadata.input
    private var samples = model.waveform.shape[1]

    @Volatile
    private var isClosed = false

    fun checkOpen() {
        if (isClosed) throw MelException("This model is closed, and so are its streams. Make a new one.")
    }

    @Synchronized
    fun run(inputs: Array<ByteBuffer>, outputs: Array<ByteBuffer>) {
        checkOpen()
        rewind(inputs)
        rewind(outputs)
        val wanted = inputs[0].capacity() / model.waveform.type.bytes / input.channels
        explained("run") {
            if (wanted != samples) {
                resized(wanted) { if (input.channels == 1) engine.resize(wanted) else engine.resize(shapeFor(wanted)) }
            }
            engine.run(inputs, outputs)
        }
    }

    /** The shape of output 0 for a clip of this length, from the engine. */
    @Synchronized
    fun resultShape(clipSamples: Int): List<Int> {
        checkOpen()
        return explained("resize") { resized(clipSamples) { engine.resize(shapeFor(clipSamples)).asList() } }
    }

    @Synchronized
    fun close() {
        if (isClosed) return
        isClosed = true
        engine.close()
    }

    private fun shapeFor(clipSamples: Int) = input.waveformShape(clipSamples).toIntArray()

    private inline fun <T> resized(wanted: Int, resize: () -> T): T {
        samples = 0 // Stays unknown if the resize fails.
        return resize().also { samples = wanted }
    }

    private fun rewind(buffers: Array<ByteBuffer>) {
        // Through Buffer, since older Android lacks ByteBuffer's own override.
        for (buffer in buffers) (buffer as Buffer).rewind()
    }

    private inline fun <T> explained(verb: String, action: () -> T): T = try {
        action()
    } catch (error: RuntimeException) {
        throw MelException(
            "The interpreter could not $verb this model: ${error.message}. " +
                "Use a current LiteRT, and check the file with: tflite-mel verify",
            error,
        )
    }
}
