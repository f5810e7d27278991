package tflite.mel

import java.nio.ByteBuffer
import java.nio.ByteOrder

internal enum class TensorType(val schemaCode: Int, val bytes: Int) {
    FLOAT32(0, 4),
    INT16(7, 2),
    INT8(9, 1),
}

/** An input or output. An integer `q` in it stands for `(q - zeroPoint) * scale`. */
internal class TensorInfo(
    val shape: List<Int>,
    val type: TensorType,
    private val scale: Float,
    private val zeroPoint: Int,
) {
    val size = shape.fold(1, Int::times)

    fun newBuffer(values: Int = size): ByteBuffer =
        ByteBuffer.allocateDirect(values * type.bytes).order(ByteOrder.nativeOrder())

    fun write(buffer: ByteBuffer, index: Int, value: Float) {
        when (type) {
            TensorType.FLOAT32 -> buffer.putFloat(4 * index, value)
            TensorType.INT16 -> buffer.putShort(2 * index, quantize(value, Short.MAX_VALUE.toInt()).toShort())
            TensorType.INT8 -> buffer.put(index, quantize(value, Byte.MAX_VALUE.toInt()).toByte())
        }
    }

    fun read(buffer: ByteBuffer, index: Int): Float = when (type) {
        TensorType.FLOAT32 -> buffer.getFloat(4 * index)
        TensorType.INT16 -> (buffer.getShort(2 * index) - zeroPoint) * scale
        TensorType.INT8 -> (buffer.get(index) - zeroPoint) * scale
    }

    private fun quantize(value: Float, highest: Int): Int =
        (Math.rint((value / scale).toDouble()) + zeroPoint).toInt().coerceIn(-highest - 1, highest)

    companion object {
        fun from(tensor: Table): TensorInfo {
            val type = TensorType.entries.first { it.schemaCode == tensor.byte(slot = 1) }
            val quantization = tensor.table(slot = 4)
            val scale = quantization?.floats(slot = 2)?.firstOrNull() ?: 0f
            val zeroPoint = quantization?.longs(slot = 3)?.firstOrNull() ?: 0L
            require((scale > 0) == (type != TensorType.FLOAT32)) { "a tensor's scale does not suit its type" }
            return TensorInfo(tensor.ints(slot = 0), type, scale, zeroPoint.toInt())
        }
    }
}
