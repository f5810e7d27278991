package tflite.mel

/**
 * Something that a model's detector found in a recording.
 *
 * @property label the class's label, or its index as text if the model has no labels.
 * @property index the class's place in a row of scores.
 * @property seconds the end of the call that reported it, counted from the recording's first sample.
 * @property end the end of the last call in which it was heard, in seconds.
 * @property score its highest smoothed score.
 */
public data class Event(val label: String, val index: Int, val seconds: Double, val end: Double, val score: Float)

/**
 * Gets a stream's events on the thread that pushes, before the scores of the same call.
 *
 * A time is the end of a call, in seconds from the first pushed sample. A score is the class's smoothed score.
 */
public fun interface EventListener {
    /** The detector has just reported this class. One utterance gives one event. */
    public fun onEvent(label: String, index: Int, seconds: Double, score: Float)

    /** The latest event's class is being heard. This follows [onEvent], and comes again for each call that it lasts. */
    public fun onHeard(index: Int, seconds: Double, score: Float) {}
}

/** Keeps each event, with the end and the highest score that it goes on to have. */
internal class EventList : EventListener {
    val events = ArrayList<Event>()

    override fun onEvent(label: String, index: Int, seconds: Double, score: Float) {
        events += Event(label, index, seconds, end = seconds, score)
    }

    override fun onHeard(index: Int, seconds: Double, score: Float) {
        events[events.lastIndex] = events.last().let { it.copy(end = seconds, score = maxOf(it.score, score)) }
    }
}
