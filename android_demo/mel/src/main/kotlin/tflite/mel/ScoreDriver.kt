package tflite.mel

import kotlin.math.ceil
import kotlin.math.max

/** A classifier may have a memory of its own, which its windows do not show. */
private const val LEAST_SILENCE_SECONDS = 1.5

/** Gives a joined model's scores and events, once its windows have filled. */
internal class ScoreDriver(
    model: ModelFile,
    session: Session,
    private val listener: FrameListener,
    private val events: EventReader?,
) : StreamDriver(model, session) {
    private val row = FloatArray(model.result.rowSize)
    private val rowsPerCall = model.result.size / row.size
    private val silenceCalls =
        max(checkNotNull(layout.warmUpCalls), ceil(LEAST_SILENCE_SECONDS * input.rate / layout.chunkSamples).toInt())
    private var warmUpLeft = 0

    /** The calls since the first pushed sample. */
    private var calls = 0L

    override fun reset() {
        super.reset()
        events?.reset()
        calls = 0
        warmUpLeft = checkNotNull(layout.warmUpCalls)
    }

    /** Gives a stream that was just reset its silence, whose rows and events are dropped. */
    fun prime() {
        warmUpLeft = silenceCalls
        receiveSilence()
        calls = 0
    }

    /** Fills the call that has begun, and then goes on for as long as the model remembers. */
    fun receiveSilence() {
        val samples = (-edges.received).mod(layout.chunkSamples) + silenceCalls.toLong() * layout.chunkSamples
        for (index in 0 until samples * input.channels) receive(0f)
    }

    override fun onCall() {
        calls++
        if (warmUpLeft > 0) {
            warmUpLeft--
            return
        }
        events?.read(stepper, calls.toDouble() * layout.chunkSamples / input.rate)
        for (number in 0 until rowsPerCall) {
            for (index in row.indices) row[index] = stepper.result(number * row.size + index)
            listener.onFrame(row)
        }
    }
}
