package tflite.mel

import org.junit.After
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Test
import org.junit.runner.RunWith
import org.junit.runners.Parameterized
import kotlin.random.Random

/** Every kind of streaming model, on both runtimes, however the audio is cut. */
@RunWith(Parameterized::class)
class StreamParityTest(private val case: Case, runtime: Runtime) {
    private val extractor = case.open(runtime)
    private val collector = Collector()
    private val stream = extractor.stream(collector)
    private val longest = case.clips.first()

    @After
    fun close() = extractor.close()

    private fun streamed(clip: Clip, nextSize: () -> Int): FloatArray {
        var offset = 0
        var isPcm = true
        while (offset < clip.pcm.size) {
            val count = minOf(nextSize(), clip.pcm.size - offset)
            if (isPcm) stream.push(clip.pcm, offset, count) else stream.push(clip.floats, offset, count)
            offset += count
            isPcm = !isPcm
        }
        stream.flush()
        return collector.take()
    }

    @Test
    fun `one stream gives clip after clip as the reference does, whatever the chunks`() {
        val random = Random(0)
        for (clip in case.clips) {
            val atOnce = streamed(clip) { Int.MAX_VALUE }
            case.tolerances.assertHold(atOnce, clip.table, "${clip.pcm.size} samples")
            assertArrayEquals(atOnce, streamed(clip) { 1 }, 0f)
            assertArrayEquals(atOnce, streamed(clip) { random.nextInt(700) }, 0f)
        }
    }

    @Test
    fun `reset forgets all that came before`() {
        val fresh = extractor.extract(longest.pcm).table()
        for (forgotten in listOf(1, 399, 5001)) {
            stream.push(longest.pcm, 0, forgotten)
            stream.reset()
            collector.take()
            assertArrayEquals(fresh, streamed(longest) { 1000 }, 0f)
        }
    }

    @Test
    fun `streams of one extractor do not affect each other`() {
        val other = extractor.stream {}
        val disturbed = streamed(longest) { 250.also { other.push(speech, 30000, 333) } }
        assertArrayEquals(extractor.extract(longest.pcm).table(), disturbed, 0f)
    }

    @Test
    fun `a clip too short for a frame gives none`() {
        val tooShort = ModelFile.parse(case.model).metadata.minSamples - 1
        stream.push(speech, 0, tooShort)
        stream.flush()
        assertEquals(0, collector.frames)
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = Case.onEachRuntime("stream")
    }
}
