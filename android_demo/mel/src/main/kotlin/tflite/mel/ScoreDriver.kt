package tflite.mel

/** Gives a joined model's scores, once its windows have filled. */
internal class ScoreDriver(model: ModelFile, session: Session, private val listener: FrameListener) :
    StreamDriver(model, session) {
    private val row = FloatArray(model.result.rowSize)
    private val rowsPerCall = model.result.size / row.size
    private var warmUpLeft = 0

    override fun reset() {
        super.reset()
        warmUpLeft = checkNotNull(layout.warmUpCalls)
    }

    override fun onCall() {
        if (warmUpLeft > 0) {
            warmUpLeft--
            return
        }
        for (number in 0 until rowsPerCall) {
            for (index in row.indices) row[index] = stepper.result(number * row.size + index)
            listener.onFrame(row)
        }
    }
}
