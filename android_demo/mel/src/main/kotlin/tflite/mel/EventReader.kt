package tflite.mel

import kotlin.math.roundToInt

private const val NO_CLASS = -1

/** Passes the detector's two outputs on to a listener. The model itself decides what is heard. */
internal class EventReader(model: ModelFile, private val listener: EventListener) {
    private val eventOutput = checkNotNull(model.metadata.labels).size
    private val heardOutput = eventOutput + 1
    private val labels =
        List(model.outputs[heardOutput].size) { model.metadata.labels?.first()?.getOrNull(it) ?: "$it" }
    private var latest = NO_CLASS

    fun reset() {
        latest = NO_CLASS
    }

    /** Reads the outputs of the call that ended at this time. */
    fun read(stepper: Stepper, seconds: Double) {
        val reported = stepper.result(0, eventOutput).roundToInt()
        if (reported != NO_CLASS) latest = reported
        if (latest == NO_CLASS) return
        val score = stepper.result(latest, heardOutput)
        if (reported != NO_CLASS) listener.onEvent(labels[latest], latest, seconds, score)
        if (score != 0f) listener.onHeard(latest, seconds, score) else latest = NO_CLASS
    }
}
