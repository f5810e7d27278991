package tflite.mel

import kotlin.math.max

/**
 * Features of audio that arrives in chunks of any size. With [flush], the frames equal the whole clip's. Where the
 * Spec makes patches, they come one after another, each as its frames.
 *
 * It allocates nothing after it is made. Use it from one thread at a time.
 */
public class MelStream internal constructor(
    model: ModelFile,
    private val layout: StreamLayout,
    private val session: Session,
    private val listener: FrameListener,
) {
    private val framing = model.metadata.steps
    private val minSamples = model.metadata.minSamples
    private val stepper = Stepper(model, session)
    private val edges = Edges(framing, layout)
    private val framesPerStep = stepper.framesPerCall / (layout.chunkSamples / framing.hop)

    // The end's padding goes in through the input, where an integer type would round and clip it.
    private val canPadEnd =
        edges.after == 0 || layout.preemphasis == 0.0 || model.waveform.type == TensorType.FLOAT32

    // A frame waits if the clip would not have it by ending now: the clip is too short, or its end is ignored.
    private val held = FrameQueue(
        capacity = stepper.framesPerCall +
            framesPerStep * (2 + (minSamples + max(0, framing.before) + max(0, -framing.after)) / framing.hop),
        bands = stepper.bands,
    )
    private var given = 0L
    private var warmUpLeft = 0
    private var hasStarted = false
    private var isInCall = false
    private var wasInterrupted = false

    init {
        startAfresh()
    }

    /** Takes 16-bit PCM, and gives the listener the frames that it completes. */
    @JvmOverloads
    public fun push(samples: ShortArray, offset: Int = 0, count: Int = samples.size - offset) {
        checkRange(samples.size, offset, count)
        guarded { for (index in offset until offset + count) receive(pcmToFloat(samples[index])) }
    }

    /** Takes floats at full scale 1. A chunk that is refused leaves the stream as it was. */
    @JvmOverloads
    public fun push(samples: FloatArray, offset: Int = 0, count: Int = samples.size - offset) {
        checkRange(samples.size, offset, count)
        checkFullScale(samples, offset, count)
        guarded { for (index in offset until offset + count) receive(samples[index]) }
    }

    /** Ends the clip, gives its last frames and starts afresh. A clip too short for a frame gives none. */
    public fun flush() {
        if (!canPadEnd) {
            throw MelException(
                "This model's integer input cannot hold the padding that follows waveform.preemphasis, so a clip's " +
                    "last frames would be wrong. End the stream with reset(), or convert with a float32 input, " +
                    "or with --seconds in place of --stream.",
            )
        }
        guarded {
            if (edges.received >= minSamples) finishClip()
            startAfresh()
        }
    }

    /** Forgets everything pushed so far. */
    public fun reset() {
        checkUsable()
        startAfresh()
    }

    private fun startAfresh() {
        stepper.reset()
        edges.clear()
        held.clear()
        given = 0
        warmUpLeft = layout.warmUpFrames * framesPerStep
        hasStarted = edges.startSamples == 0
        wasInterrupted = false
    }

    private fun receive(sample: Float) {
        edges.add(sample)
        if (hasStarted) {
            feed(sample)
        } else if (edges.received >= edges.startSamples) {
            padStart()
        }
    }

    /** Puts what comes before the clip where the state holds the past, and feeds those that waited. */
    private fun padStart() {
        if (layout.extrapolates) stepper.setState(layout.history, edges.beforeFirst.toFloat())
        for (distance in 1..edges.before) {
            stepper.setState(layout.history - distance, edges.beforeStart(distance).toFloat())
        }
        hasStarted = true
        for (index in 0 until edges.received) feed(edges.sample(index))
    }

    private fun finishClip() {
        if (!hasStarted) padStart()
        giveDueFrames()
        var sample = edges.sample(edges.received - 1).toDouble()
        var distance = 0
        while (given < framesPerStep * framing.count(edges.received)) {
            // The model applies its pre-emphasis to all that it is fed, so that is undone here.
            sample = if (++distance <= edges.after) edges.afterEnd(distance) + layout.preemphasis * sample else 0.0
            if (layout.overrunIndex != null) stepper.setState(layout.overrunIndex, distance.toFloat())
            feed(sample.toFloat())
        }
    }

    private fun feed(sample: Float) {
        if (!stepper.add(sample)) return
        for (frame in 0 until stepper.framesPerCall) {
            if (warmUpLeft > 0) warmUpLeft-- else stepper.copyFrame(frame, held.add())
        }
        giveDueFrames()
    }

    private fun giveDueFrames() {
        val due = if (edges.received < minSamples) 0 else framesPerStep * framing.count(edges.received)
        while (held.size > 0 && given < due) {
            given++
            listener.onFrame(held.remove())
        }
    }

    /** A call that stops halfway has lost samples, which would shift every later frame with no sign of it. */
    private inline fun guarded(action: () -> Unit) {
        checkUsable()
        if (wasInterrupted) {
            throw MelException("An earlier call on this stream threw, so audio was lost. Call reset() first.")
        }
        isInCall = true
        wasInterrupted = true
        try {
            action()
            giveDueFrames()
            wasInterrupted = false
        } finally {
            isInCall = false
        }
    }

    private fun checkUsable() {
        session.checkOpen()
        if (isInCall) {
            throw MelException("This stream is inside another call. Use it from one thread, and not from its listener.")
        }
    }
}
