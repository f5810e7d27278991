package tflite.mel

import java.io.Closeable
import java.nio.ByteBuffer

/**
 * Scores audio with a .tflite file from `tflite-mel join`. Threads may share it.
 *
 * Audio is at [sampleRate], with its [channels] interleaved: 16-bit PCM, or floats at full scale 1. The scores are
 * the model's first output, dequantized, in rows along its last axis. Most classifiers give one row a call.
 *
 * @param model the file's bytes.
 * @param openEngine makes what runs the model, from a direct buffer that lives as long as this classifier.
 */
public class MelClassifier(model: ByteArray, openEngine: (ByteBuffer) -> Engine) : Closeable {
    /** Runs the model on LiteRT's `Interpreter`. */
    public constructor(model: ByteArray) : this(model, { InterpreterEngine(it) })

    private val model = ModelFile.parse(model)
    private val metadata = this.model.metadata

    /** There is a label for each score in a row, or none if the model was joined without labels. */
    public val labels: List<String> = metadata.labels?.first() ?: throw MelException(
        "This model is a front end alone, so it gives features and not scores. " +
            "Open it with MelExtractor, or add a classifier with: tflite-mel join",
    )

    private val session = Session(this.model, openEngine)
    private val runner = Clips(this.model, session)

    /** The settings of the model's detector, or null if it was joined without one. */
    public val detector: Detector? get() = metadata.detector

    /** The rate that the audio must have, in Hz. */
    public val sampleRate: Int get() = metadata.input.rate

    /** The channels that the audio must have. All lengths count the samples of one channel. */
    public val channels: Int get() = metadata.input.channels

    /** The samples that a streaming model takes in each call, and null for any other model. */
    public val chunkSamples: Int? get() = metadata.stream?.chunkSamples

    /** The clip length of a fixed-length model, and null for any other model. */
    public val clipSamples: Int? get() = metadata.fixedSamples

    /** The samples from one of [clips] to the next. Null if one call covers any recording, or the file lacks it. */
    public val clipStep: Int? get() = metadata.clipping?.step

    /** Returns the rows of scores of a whole clip of 16-bit PCM. */
    public fun classify(clip: ShortArray): List<FloatArray> = classify(pcmToFloats(clip))

    /**
     * Returns the rows of scores of a whole clip at full scale 1. A fixed-length model pads a shorter clip with
     * silence. A streaming model hears all of the clip, with silence on both sides.
     */
    public fun classify(clip: FloatArray): List<FloatArray> {
        runner.check(clip)
        if (metadata.stream != null) return buildList { stream { add(it.clone()) }.hearAll(clip) }
        val scores = runner.run(clip).values
        val size = model.result.rowSize
        return List(scores.size / size) { scores.copyOfRange(it * size, (it + 1) * size) }
    }

    /** Returns the rows of all of a recording of 16-bit PCM, clip by clip. */
    public fun clips(recording: ShortArray): List<List<FloatArray>> = clips(pcmToFloats(recording))

    /**
     * The rows of all of a recording, clip by clip and with no gap. Clip `k` starts at `k * clipStep`. Use it where
     * [classify] would refuse a long recording, or the Spec would cut it.
     */
    public fun clips(recording: FloatArray): List<List<FloatArray>> = runner.each(recording) { classify(it) }

    /** Returns the events that the model's detector finds in a whole recording of 16-bit PCM. */
    public fun events(recording: ShortArray): List<Event> = events(pcmToFloats(recording))

    /** Returns the events that the model's detector finds in a whole recording at full scale 1. */
    public fun events(recording: FloatArray): List<Event> {
        val found = EventList()
        val stream = eventStream(found)
        runner.check(recording)
        stream.hearAll(recording)
        return found.events
    }

    /**
     * Starts a stream on a model that was joined as one. The listener gets the scores of each call, once the model's
     * windows have filled, or from the first call after [ScoreStream.prime]. Streams do not affect each other.
     */
    public fun stream(listener: FrameListener): ScoreStream = newStream(listener, events = null)

    /** Starts a stream on a model with a detector. The listener gets each event as it happens. */
    public fun eventStream(listener: EventListener): ScoreStream = eventStream({}, listener)

    /** Starts a stream on a model with a detector, which gives both its scores and its events. */
    public fun eventStream(scores: FrameListener, listener: EventListener): ScoreStream {
        if (detector == null) {
            throw MelException(
                "This model has no detector, so it gives no events. Join it as a stream, with --threshold T.",
            )
        }
        return newStream(scores, EventReader(model, listener))
    }

    /** Frees the interpreter, once any call that is running has ended. */
    override fun close(): Unit = session.close()

    private fun newStream(listener: FrameListener, events: EventReader?): ScoreStream {
        session.checkOpen()
        return ScoreStream(ScoreDriver(model, session, listener, events), session)
    }

    private fun ScoreStream.hearAll(recording: FloatArray) {
        prime()
        push(recording)
        drain()
    }
}
