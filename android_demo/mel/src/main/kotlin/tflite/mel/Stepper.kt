package tflite.mel

/** Gathers values into a streaming model's chunks, and carries its state from each call to the next. */
internal class Stepper(private val model: ModelFile, private val session: Session) {
    private val inputs = Array(2) { model.inputs[it].newBuffer() }
    private val outputs = Array(model.outputs.size) { model.outputs[it].newBuffer() }
    private val state = model.inputs[1]
    private var filled = 0

    fun reset() {
        filled = 0
        for (index in 0 until state.size) setState(index, 0f)
    }

    fun setState(index: Int, value: Float) = state.write(inputs[1], index, value)

    /** An integer state takes a count as it is, and not at the state's scale. */
    fun setCount(index: Int, count: Float) = setState(index, count * state.scale)

    /** True if this value completed a chunk, whose features or scores [result] then gives. */
    fun add(value: Float): Boolean {
        model.waveform.write(inputs[0], filled++, value)
        if (filled < model.waveform.size) return false
        filled = 0
        session.run(inputs, outputs)
        val nextState = outputs[outputs.lastIndex]
        outputs[outputs.lastIndex] = inputs[1]
        inputs[1] = nextState
        return true
    }

    fun result(index: Int): Float = model.result.read(outputs[0], index)
}
