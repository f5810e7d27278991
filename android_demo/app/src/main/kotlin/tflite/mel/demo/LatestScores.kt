package tflite.mel.demo

private const val NONE = -1

/** The scores of the model's latest call. One thread may add to them while another copies them. */
class LatestScores(val labels: List<String>) {
    private val scores = FloatArray(labels.size)
    private var heardInThisCall = NONE

    /** The index of the class that the model's detector is hearing, or -1. */
    @Volatile
    var heard = NONE
        private set

    /** Marks a class of the row that comes next. */
    fun markHeard(index: Int) {
        heardInThisCall = index
    }

    @Synchronized
    fun add(row: FloatArray) {
        row.copyInto(scores)
        heard = heardInThisCall
        heardInThisCall = NONE
    }

    @Synchronized
    fun copyTo(copy: FloatArray) {
        scores.copyInto(copy)
    }
}
