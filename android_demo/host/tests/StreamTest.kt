package tflite.mel

import org.junit.After
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertThrows
import org.junit.Test
import java.util.concurrent.CompletableFuture

class StreamTest {
    private val case = Case("stream")
    private val clip = case.clips.first()
    private val extractor = case.open()
    private val collector = Collector()
    private val stream = extractor.stream(collector)

    @After
    fun close() = extractor.close()

    @Test
    fun `a frame comes as soon as a chunk completes it`() {
        val totals = List(5) {
            stream.push(speech, 160 * it, 160)
            collector.frames
        }
        assertEquals(listOf(0, 0, 1, 2, 3), totals)
    }

    @Test
    fun `a frame that was held back comes with the sample that makes it due`() {
        Case("stream-ignored-edges").open().use { extractor ->
            val stream = extractor.stream(collector)
            // A frame of 512 samples, and then the hop that drop_last leaves out.
            stream.push(speech, 0, 512 + 160 - 1)
            assertEquals(0, collector.frames)
            stream.push(speech, 0, 1)
            assertEquals(1, collector.frames)
        }
    }

    @Test
    fun `frames are counted past the range of an Int`() {
        assertEquals(62_499_998, Framing(400, 160, 0, 0, PadMode.ZEROS).count(10_000_000_000))
    }

    @Test
    fun `a refused chunk leaves the stream as it was`() {
        stream.push(clip.pcm, 0, 1000)
        assertRefused("NaN", "index 500", "finite") { stream.push(FloatArray(501).also { it[500] = Float.NaN }) }
        assertRefused("-Infinity") { stream.push(floatArrayOf(0f, Float.NEGATIVE_INFINITY)) }
        assertRefused("divide by 32768") { stream.push(floatArrayOf(0f, 1200f)) }
        assertRefused("AudioRecord.read") { stream.push(clip.pcm, 0, -3) }
        assertRefused("offset -1") { stream.push(clip.floats, -1, 1) }
        assertRefused("offset 1") { stream.push(clip.pcm, 1, Int.MAX_VALUE) }
        stream.push(clip.pcm, 1000)
        stream.flush()
        assertArrayEquals(extractor.extract(clip.pcm).table(), collector.take(), 0f)
    }

    @Test
    fun `one NaN does not reach a stream that never forgets`() {
        val case = Case("stream-pcen")
        val clip = case.clips.first()
        case.open().use { extractor ->
            val stream = extractor.stream(collector)
            stream.push(clip.floats, 0, 1000)
            assertRefused("NaN") { stream.push(clip.floats.clone().also { it[5000] = Float.NaN }, 1000) }
            stream.push(clip.floats, 1000)
            stream.flush()
            case.tolerances.assertHold(collector.take(), clip.table, "after the NaN")
        }
    }

    @Test
    fun `after its listener throws, a stream refuses audio until it is reset`() {
        var isFaulty = true
        val stream = extractor.stream { if (isFaulty) throw ArithmeticException() else collector.onFrame(it) }
        assertThrows(ArithmeticException::class.java) { stream.push(clip.pcm) }
        isFaulty = false
        assertRefused("reset()") { stream.push(clip.pcm) }
        assertRefused("reset()") { stream.flush() }
        stream.reset()
        stream.push(clip.pcm)
        stream.flush()
        case.tolerances.assertHold(collector.take(), clip.table, "after the reset")
    }

    @Test
    fun `a listener may not call its own stream`() {
        for (call in listOf<(MelStream) -> Unit>({ it.push(clip.pcm) }, MelStream::flush, MelStream::reset)) {
            lateinit var stream: MelStream
            stream = extractor.stream { call(stream) }
            assertRefused("listener") { stream.push(clip.pcm) }
        }
    }

    @Test
    fun `an end that an integer input cannot pad is refused, and the frames before it are right`() {
        val case = Case(fixtures.resolve("unflushable"))
        val clip = case.clips.first()
        case.open().use { extractor ->
            val stream = extractor.stream(collector)
            stream.push(clip.pcm)
            assertRefused("waveform.preemphasis", "reset()") { stream.flush() }
            assertRefused("waveform.preemphasis") { extractor.extract(clip.pcm) }
            val unpadded = clip.table.size - 2 * extractor.bands
            case.tolerances.assertHold(collector.take(), clip.table.copyOf(unpadded), "before the end")
        }
    }

    @Test
    fun `threads may share an extractor`() {
        val expected = extractor.extract(speech).values
        val results = List(4) { CompletableFuture.supplyAsync({ extractor.extract(speech) }, { Thread(it).start() }) }
        for (result in results) assertArrayEquals(expected, result.get().values, 0f)
    }
}
