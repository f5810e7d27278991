package tflite.mel

/** Scores of audio that arrives in chunks. A whole recording is [prime], [push] and [drain]. None allocates. */
public class ScoreStream internal constructor(private val scores: ScoreDriver, session: Session) :
    MelStream(scores, session) {
    /** Starts afresh and hears silence, so that the model's very next call gives scores. The listener gets none. */
    public fun prime() {
        reset()
        guarded { scores.prime() }
    }

    /** Gives the rows of the silence after a recording, in which its last samples are heard, and starts afresh. */
    public fun drain() {
        guarded {
            scores.receiveSilence()
            scores.reset()
        }
    }
}
