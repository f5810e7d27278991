package tflite.mel

/** Gathers samples into a streaming model's chunks, and carries its state from each call to the next. */
internal class Stepper(private val model: ModelFile, private val session: Session) {
    private val inputs = Array(2) { model.inputs[it].newBuffer() }
    private val outputs = Array(2) { model.outputs[it].newBuffer() }
    private val state = model.inputs[1]
    private val layout = model.storedLayout()
    private var filled = 0

    val framesPerCall = layout.frames
    val bands = layout.bands

    fun reset() {
        filled = 0
        for (index in 0 until state.size) setState(index, 0f)
    }

    fun setState(index: Int, value: Float) = state.write(inputs[1], index, value)

    /** True if this sample completed a chunk, whose frames [copyFrame] then gives. */
    fun add(sample: Float): Boolean {
        model.waveform.write(inputs[0], filled++, sample)
        if (filled < model.waveform.size) return false
        filled = 0
        session.run(inputs, outputs)
        val nextState = outputs[1]
        outputs[1] = inputs[1]
        inputs[1] = nextState
        return true
    }

    fun copyFrame(frame: Int, into: FloatArray) {
        for (band in into.indices) into[band] = model.features.read(outputs[0], layout.index(frame, band))
    }
}
