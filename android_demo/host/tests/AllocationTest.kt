package tflite.mel

import com.sun.management.ThreadMXBean
import org.junit.Assert.assertEquals
import org.junit.Assert.assertTrue
import org.junit.Test
import java.io.File
import java.lang.management.ManagementFactory

private const val CHUNKS = 200
private const val CHUNK_SAMPLES = 320

/** `check` turns off escape analysis, which would hide allocations that Android's runtime still makes. */
class AllocationTest {
    private val threads = ManagementFactory.getThreadMXBean() as ThreadMXBean
    private val floats = FloatArray(speech.size) { speech[it] / 32768f }
    private var frames = 0
    private var kept: FloatArray? = null

    private fun bytesAllocated(case: String, runtime: Runtime, listener: FrameListener): Long =
        Case(case).open(runtime).use { extractor ->
            val stream = extractor.stream(listener)
            // The JVM itself allocates as it loads and compiles code. An allocation of ours would be in every round.
            List(4) {
                val before = threads.currentThreadAllocatedBytes
                for (chunk in 0 until CHUNKS) {
                    val offset = chunk * CHUNK_SAMPLES
                    if (chunk % 2 == 0) {
                        stream.push(speech, offset, CHUNK_SAMPLES)
                    } else {
                        stream.push(floats, offset, CHUNK_SAMPLES)
                    }
                }
                stream.flush()
                threads.currentThreadAllocatedBytes - before
            }.min()
        }

    @Test
    fun `pushing and flushing allocate nothing`() {
        for (case in listOf("stream", "stream-reflect-emphasis", "stream-reflect-drop-last", "stream-pcm-to-int8")) {
            frames = 0
            assertEquals(case, 0, bytesAllocated(case, Runtime.LITERT) { frames++ })
            assertTrue(frames > CHUNKS)
        }
    }

    @Test
    fun `the measure sees a listener that allocates`() {
        assertTrue(bytesAllocated("stream", Runtime.LITERT) { kept = it.clone() } > CHUNKS * 64 * Float.SIZE_BYTES)
    }

    @Test
    fun `the Java Interpreter adds only a few small objects to each call`() {
        val perCall = bytesAllocated("stream-pcm-to-int8", Runtime.INTERPRETER) { frames++ } / CHUNKS
        File(setting("results"), "allocation.txt").writeText("The Java Interpreter allocates $perCall bytes a call\n")
        assertTrue("$perCall bytes", perCall < 512)
    }
}
