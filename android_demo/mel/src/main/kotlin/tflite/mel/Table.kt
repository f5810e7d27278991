package tflite.mel

import java.nio.ByteBuffer

/** A flatbuffer table. A field is named by its slot in TFLite's schema.fbs. A read out of bounds throws. */
internal class Table private constructor(private val file: ByteBuffer, private val position: Int) {
    fun byte(slot: Int): Int = field(slot)?.let { file.get(it).toInt() } ?: 0

    fun int(slot: Int): Int = field(slot)?.let(file::getInt) ?: 0

    fun table(slot: Int): Table? = field(slot)?.let { Table(file, follow(it)) }

    fun ints(slot: Int): List<Int> = positions(slot, 4).map(file::getInt)

    fun longs(slot: Int): List<Long> = positions(slot, 8).map(file::getLong)

    fun floats(slot: Int): List<Float> = positions(slot, 4).map(file::getFloat)

    fun tables(slot: Int): List<Table> = positions(slot, 4).map { Table(file, follow(it)) }

    fun text(slot: Int): String = String(positions(slot, 1).map { file.get(it) }.toByteArray())

    /** Where in the file each item of a vector starts. */
    fun positions(slot: Int, itemBytes: Int): IntProgression {
        val vector = follow(field(slot) ?: return IntRange.EMPTY)
        val start = vector + 4
        val count = file.getInt(vector)
        require(count in 0..(file.limit() - start) / itemBytes) { "a vector runs past the end of the file" }
        return start until start + count * itemBytes step itemBytes
    }

    private fun field(slot: Int): Int? {
        val layout = position - file.getInt(position)
        val entry = 4 + 2 * slot
        val offset = if (entry < unsignedShort(layout)) unsignedShort(layout + entry) else 0
        return if (offset == 0) null else position + offset
    }

    private fun follow(pointer: Int) = pointer + file.getInt(pointer)

    private fun unsignedShort(at: Int) = file.getShort(at).toInt() and 0xFFFF

    companion object {
        /** [file] must be little-endian. */
        fun root(file: ByteBuffer) = Table(file, file.getInt(0))
    }
}
