package tflite.mel

import java.nio.Buffer
import java.nio.ByteBuffer

/** An engine that an extractor and its streams share: one call at a time, and none after [close]. */
internal class Session(private val model: ModelFile, openEngine: (ByteBuffer) -> Engine) {
    private val engine = explained("load") { openEngine(model.content) }
    private var samples = model.waveform.size

    @Volatile
    private var isClosed = false

    fun checkOpen() {
        if (isClosed) throw MelException("This MelExtractor is closed, and so are its streams. Make a new one.")
    }

    @Synchronized
    fun run(inputs: Array<ByteBuffer>, outputs: Array<ByteBuffer>) {
        checkOpen()
        rewind(inputs)
        rewind(outputs)
        val wanted = inputs[0].capacity() / model.waveform.type.bytes
        explained("run") {
            if (wanted != samples) {
                samples = 0 // Stays unknown if the resize fails.
                engine.resize(wanted)
                samples = wanted
            }
            engine.run(inputs, outputs)
        }
    }

    @Synchronized
    fun close() {
        if (isClosed) return
        isClosed = true
        engine.close()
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
