package tflite.mel

/** Gathers values into a streaming model's chunks, and carries its states from each call to the next. */
internal class Stepper(private val model: ModelFile, private val session: Session) {
    private val inputs = Array(model.inputs.size) { model.inputs[it].newBuffer() }
    private val outputs = Array(model.outputs.size) { model.outputs[it].newBuffer() }

    // There is a state for each type. The layout's indices refer to the first.
    private val state = model.inputs[1]
    private var filled = 0

    fun reset() {
        filled = 0
        for (input in 1 until inputs.size) {
            for (index in 0 until inputs[input].capacity()) inputs[input].put(index, 0)
        }
    }

    fun setState(index: Int, value: Float) = state.write(inputs[1], index, value)

    /** An integer state takes a count as it is, and not at the state's scale. */
    fun setCount(index: Int, count: Float) = setState(index, count * state.scale)

    /** Returns true if this value completed a chunk, whose outputs [result] then gives. */
    fun add(value: Float): Boolean {
        model.waveform.write(inputs[0], filled++, value)
        if (filled < model.waveform.size) return false
        filled = 0
        session.run(inputs, outputs)
        // The last outputs are the next states, in the inputs' order.
        for (input in 1 until inputs.size) {
            val output = outputs.size - inputs.size + input
            inputs[input] = outputs[output].also { outputs[output] = inputs[input] }
        }
        return true
    }

    fun result(index: Int, output: Int = 0): Float = model.outputs[output].read(outputs[output], index)
}
