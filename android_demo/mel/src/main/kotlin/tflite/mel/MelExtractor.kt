package tflite.mel

import java.io.Closeable
import java.nio.ByteBuffer
import kotlin.math.max

/** The most values that one call may frame. That is 256 MB in each of the model's largest tensors. */
private const val MAX_FRAMED_VALUES = 1L shl 26

/**
 * Computes features with a .tflite file from `tflite-mel convert`. Threads may share it.
 *
 * Audio is mono at [sampleRate]: 16-bit PCM, or floats at full scale 1.
 *
 * @param model the file's bytes.
 * @param openEngine makes what runs the model, from a direct buffer that lives as long as this extractor.
 */
public class MelExtractor(model: ByteArray, openEngine: (ByteBuffer) -> Engine) : Closeable {
    /** Runs the model on LiteRT's `Interpreter`. */
    public constructor(model: ByteArray) : this(model, { InterpreterEngine(it) })

    private val model = ModelFile.parse(model)
    private val metadata = this.model.metadata
    private val session = Session(this.model, openEngine)

    /** The Spec that the model was made from, as JSON. */
    public val spec: String get() = metadata.spec

    public val sampleRate: Int get() = metadata.sampleRate

    /** Samples from one frame to the next. */
    public val hop: Int get() = metadata.hop

    /** Values in a frame. */
    public val bands: Int = this.model.storedLayout().bands

    /** The samples that a streaming model takes in each call, and null for any other model. */
    public val chunkSamples: Int? get() = metadata.stream?.chunkSamples

    /** The clip length of a fixed-length model, and null for any other model. */
    public val clipSamples: Int? get() = metadata.fixedSamples

    /** The features of a whole clip of 16-bit PCM. A fixed-length model pads a shorter clip with silence. */
    public fun extract(clip: ShortArray): Features = extract(FloatArray(clip.size) { pcmToFloat(clip[it]) })

    /** The features of a whole clip at full scale 1. A fixed-length model pads a shorter clip with silence. */
    public fun extract(clip: FloatArray): Features {
        session.checkOpen()
        checkFullScale(clip, 0, clip.size)
        checkLength(clip.size)
        return if (metadata.stream == null) inOneCall(clip) else throughStream(clip)
    }

    /** Starts a stream on a model converted with `--stream`. Streams do not affect each other. */
    public fun stream(listener: FrameListener): MelStream {
        session.checkOpen()
        val layout = metadata.stream
            ?: throw MelException("This model has no state, so it cannot stream. Convert it with --stream N.")
        return MelStream(model, layout, session, listener)
    }

    /** Frees the interpreter, once any call that is running has ended. */
    override fun close(): Unit = session.close()

    private fun inOneCall(clip: FloatArray): Features {
        val samples = clipSamples ?: clip.size
        val waveform = model.waveform.newBuffer(samples)
        for (index in 0 until samples) model.waveform.write(waveform, index, if (index < clip.size) clip[index] else 0f)
        val features = Features(model.layoutFor(samples))
        val output = model.features.newBuffer(features.values.size)
        session.run(arrayOf(waveform), arrayOf(output))
        for (index in features.values.indices) features.values[index] = model.features.read(output, index)
        return features
    }

    private fun throughStream(clip: FloatArray): Features {
        val layout = model.layoutFor(clip.size)
        val features = Features(layout)
        var given = 0
        val stream = stream { frame ->
            for (band in frame.indices) features.values[layout.index(given, band)] = frame[band]
            given++
        }
        stream.push(clip)
        stream.flush()
        return features
    }

    private fun checkLength(samples: Int) {
        val fixed = clipSamples
        val upsetStage = metadata.stagesUpsetBySilence.firstOrNull()
        val framed = max(samples.toLong(), metadata.steps.count(samples.toLong()) * metadata.steps.length)
        val problem = when {
            samples < metadata.minSamples ->
                "this front end needs at least ${metadata.minSamples} to give a frame. Use a longer clip, or pad it."
            fixed != null && samples > fixed ->
                "this model takes at most $fixed. Cut the clip, or convert with no length or with --stream."
            fixed != null && samples < fixed && upsetStage != null ->
                "this model takes exactly $fixed. Padding with silence would change what the '$upsetStage' stage " +
                    "gives. Convert with no length instead."
            fixed == null && metadata.stream == null && framed > MAX_FRAMED_VALUES ->
                "that takes too much memory for one call. Cut the clip, or convert with --stream."
            else -> return
        }
        throw MelException("The clip has $samples samples, and $problem")
    }
}
