package tflite.mel

import com.sun.jna.Memory
import com.sun.jna.Native
import com.sun.jna.NativeLibrary
import com.sun.jna.Pointer
import java.nio.ByteBuffer

/** LiteRT's C API. Pointers are Longs and calls are direct-mapped, so that a call allocates nothing. */
@Suppress("FunctionName")
private object C {
    init {
        Native.register(C::class.java, NativeLibrary.getInstance(setting("litert")))
    }

    external fun LiteRtCreateEnvironment(optionCount: Int, options: Long, result: Long): Int
    external fun LiteRtCreateModelFromBuffer(environment: Long, content: Long, size: Long, result: Long): Int
    external fun LiteRtCreateOptions(result: Long): Int
    external fun LiteRtSetOptionsHardwareAccelerators(options: Long, accelerators: Int): Int
    external fun LiteRtCreateCompiledModel(environment: Long, model: Long, options: Long, result: Long): Int
    external fun LiteRtGetModelSignature(model: Long, index: Long, result: Long): Int
    external fun LiteRtGetSignatureInputName(signature: Long, index: Long, result: Long): Int
    external fun LiteRtGetSignatureOutputName(signature: Long, index: Long, result: Long): Int
    external fun LiteRtGetSignatureInputTensorByIndex(signature: Long, index: Long, result: Long): Int
    external fun LiteRtGetSignatureOutputTensorByIndex(signature: Long, index: Long, result: Long): Int
    external fun LiteRtGetRankedTensorType(tensor: Long, result: Long): Int
    external fun LiteRtCompiledModelResizeInputTensor(
        model: Long, signature: Long, input: Long, shape: IntArray, rank: Long,
    ): Int
    external fun LiteRtGetCompiledModelInputTensorLayout(model: Long, signature: Long, input: Long, result: Long): Int
    external fun LiteRtGetCompiledModelOutputTensorLayouts(
        model: Long, signature: Long, count: Long, result: Long, update: Byte,
    ): Int
    external fun LiteRtCreateTensorBufferFromHostMemory(
        type: Long, memory: Long, size: Long, free: Long, result: Long,
    ): Int
    external fun LiteRtGetTensorBufferPackedSize(buffer: Long, result: Long): Int
    external fun LiteRtRunCompiledModel(
        model: Long, signature: Long, inputCount: Long, inputs: Long, outputCount: Long, outputs: Long,
    ): Int
    external fun LiteRtDestroyTensorBuffer(buffer: Long)
    external fun LiteRtDestroyCompiledModel(model: Long)
    external fun LiteRtDestroyOptions(options: Long)
    external fun LiteRtDestroyModel(model: Long)
    external fun LiteRtDestroyEnvironment(environment: Long)
}

private const val CPU = 1
private const val ALIGNMENT = 64

// LiteRtRankedTensorType is an element type and then a LiteRtLayout.
private const val LAYOUT_OFFSET = 4
private const val LAYOUT_BYTES = 68

private val Pointer.address get() = Pointer.nativeValue(this)

private fun succeed(status: Int) = check(status == 0) { "LiteRT gave status $status" }

/** Calls a function whose last argument receives its result. */
private fun result(call: (Long) -> Int): Long = Memory(8).use {
    succeed(call(it.address))
    it.getLong(0)
}

/** The libLiteRt.so of the Python wheel, which has no JNI, through JNA. */
class LiteRtEngine(content: ByteBuffer) : Engine {
    private val environment = result { C.LiteRtCreateEnvironment(0, 0, it) }
    private val model = result {
        val start = Native.getDirectBufferPointer(content).address
        C.LiteRtCreateModelFromBuffer(environment, start, content.capacity().toLong(), it)
    }
    private val options =
        result(C::LiteRtCreateOptions).also { succeed(C.LiteRtSetOptionsHardwareAccelerators(it, CPU)) }
    private val compiled = result { C.LiteRtCreateCompiledModel(environment, model, options, it) }
    private val signature = result { C.LiteRtGetModelSignature(model, 0, it) }
    private val graph = Table.root(content).tables(slot = 2).first()
    private val inputNames = tensorNames(slot = 1)
    private val outputNames = tensorNames(slot = 2)
    private var bound: Bound? = null

    override fun resize(samples: Int) {
        resize(intArrayOf(1, samples))
    }

    override fun resize(shape: IntArray): IntArray {
        unbind()
        succeed(C.LiteRtCompiledModelResizeInputTensor(compiled, 0, 0, shape, shape.size.toLong()))
        val position = outputNames.indices.first { outputIndex(it.toLong()) == 0 }
        val layout = outputLayout(position.toLong())
        // A layout starts with its rank, in seven bits.
        return layout.getIntArray(4, layout.getInt(0) and 0x7F)
    }

    override fun run(inputs: Array<ByteBuffer>, outputs: Array<ByteBuffer>) {
        val tensors = bound ?: Bound(inputs, outputs).also { bound = it }
        for (tensor in tensors.inputs) tensor.bytes.clear().put(inputs[tensor.indexInFile])
        val inputList = tensors.inputList.address
        val outputList = tensors.outputList.address
        succeed(
            C.LiteRtRunCompiledModel(compiled, 0, inputs.size.toLong(), inputList, outputs.size.toLong(), outputList),
        )
        for (tensor in tensors.outputs) outputs[tensor.indexInFile].put(tensor.bytes.clear())
    }

    override fun close() {
        C.LiteRtDestroyCompiledModel(compiled)
        unbind()
        C.LiteRtDestroyOptions(options)
        C.LiteRtDestroyModel(model)
        C.LiteRtDestroyEnvironment(environment)
    }

    /** In the file's order. The signature has the same names. */
    private fun tensorNames(slot: Int) = graph.ints(slot).map { graph.tables(slot = 0)[it].text(slot = 3) }

    private fun outputIndex(position: Long) =
        outputNames.indexOf(Pointer(result { C.LiteRtGetSignatureOutputName(signature, position, it) }).getString(0))

    private fun outputLayout(position: Long): Pointer {
        val count = outputNames.size.toLong()
        val layouts = Memory(LAYOUT_BYTES * count)
        succeed(C.LiteRtGetCompiledModelOutputTensorLayouts(compiled, 0, count, layouts.address, 1))
        return layouts.share(position * LAYOUT_BYTES)
    }

    private fun unbind() {
        bound?.run { (inputs + outputs).forEach { C.LiteRtDestroyTensorBuffer(it.handle) } }
        bound = null
    }

    /** A buffer for each tensor at its present shape, in the signature's order, which is not the file's. */
    private inner class Bound(inputBuffers: Array<ByteBuffer>, outputBuffers: Array<ByteBuffer>) {
        val inputs = Array(inputBuffers.size) { index ->
            val position = index.toLong()
            val layout = Memory(LAYOUT_BYTES.toLong())
            succeed(C.LiteRtGetCompiledModelInputTensorLayout(compiled, 0, position, layout.address))
            val name = result { C.LiteRtGetSignatureInputName(signature, position, it) }
            val tensor = result { C.LiteRtGetSignatureInputTensorByIndex(signature, position, it) }
            Tensor(inputNames.indexOf(Pointer(name).getString(0)), tensor, layout, inputBuffers)
        }
        val outputs = Array(outputBuffers.size) { index ->
            val position = index.toLong()
            val tensor = result { C.LiteRtGetSignatureOutputTensorByIndex(signature, position, it) }
            Tensor(outputIndex(position), tensor, outputLayout(position), outputBuffers)
        }
        val inputList = handlesOf(inputs)
        val outputList = handlesOf(outputs)

        private fun handlesOf(tensors: Array<Tensor>) =
            Memory(8L * tensors.size).apply { write(0, tensors.map { it.handle }.toLongArray(), 0, tensors.size) }
    }

    private class Tensor(val indexInFile: Int, tensor: Long, layout: Pointer, buffers: Array<ByteBuffer>) {
        private val size = buffers[indexInFile].capacity().toLong()

        // XNNPACK reads a little past a tensor's end.
        private val memory = Memory(size + 2 * ALIGNMENT).align(ALIGNMENT)
        val bytes: ByteBuffer = memory.getByteBuffer(0, size)
        val handle = Memory((LAYOUT_OFFSET + LAYOUT_BYTES).toLong()).use { type ->
            succeed(C.LiteRtGetRankedTensorType(tensor, type.address))
            type.write(LAYOUT_OFFSET.toLong(), layout.getByteArray(0, LAYOUT_BYTES), 0, LAYOUT_BYTES)
            result { C.LiteRtCreateTensorBufferFromHostMemory(type.address, memory.address, size + ALIGNMENT, 0, it) }
        }

        init {
            val needed = result { C.LiteRtGetTensorBufferPackedSize(handle, it) }
            check(needed == size) { "a tensor of $needed bytes was given a buffer of $size" }
        }
    }
}
