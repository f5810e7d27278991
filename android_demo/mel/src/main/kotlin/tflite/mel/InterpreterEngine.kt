package tflite.mel

import org.tensorflow.lite.Interpreter
import java.nio.ByteBuffer

/** On the CPU with one thread, since a chunk is too little work to share. */
internal class InterpreterEngine(model: ByteBuffer) : Engine {
    private val interpreter = Interpreter(model, Interpreter.Options().setNumThreads(1))
    private val outputsByIndex = HashMap<Int, Any>()

    override fun resize(samples: Int) {
        interpreter.resizeInput(0, intArrayOf(1, samples))
    }

    override fun resize(shape: IntArray): IntArray {
        interpreter.resizeInput(0, shape)
        interpreter.allocateTensors()
        return interpreter.getOutputTensor(0).shape()
    }

    override fun run(inputs: Array<ByteBuffer>, outputs: Array<ByteBuffer>) {
        for (index in outputs.indices) outputsByIndex[index] = outputs[index]
        interpreter.runForMultipleInputsOutputs(inputs, outputsByIndex)
        // The interpreter accepts a buffer that is too large, and leaves the rest of it as it was.
        for (output in outputs) check(!output.hasRemaining()) { "an output is smaller than the model says" }
    }

    override fun close() = interpreter.close()
}
