package tflite.mel

import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertTrue
import org.junit.Test
import org.junit.runner.RunWith
import org.junit.runners.Parameterized
import java.io.File
import kotlin.math.abs

private fun List<FloatArray>.joined() = flatMap { it.asList() }.toFloatArray()

/** Joined models, on both runtimes, against Python's Extractor. */
@RunWith(Parameterized::class)
class ScoreParityTest(private val case: PythonCase, private val runtime: Runtime) {
    @Test
    fun `clips of each length get the same rows and labels`() {
        runtime.openJoined(case.model).use { classifier ->
            assertEquals(case.sampleRate to case.channels, classifier.sampleRate to classifier.channels)
            assertEquals(with(case.json.getJSONArray("labels")) { List(length(), ::getString) }, classifier.labels)
            val worst = case.clips.maxOf { clip ->
                val rows = classifier.classify(clip.pcm)
                assertEquals(setOf(case.json.getInt("row_size")), rows.map { it.size }.toSet())
                assertArrayEquals("$clip", clip.values, rows.joined(), case.json.getDouble("tolerance").toFloat())
                clip.values.zip(rows.joined()) { a, b -> abs(a - b) }.max()
            }
            File(setting("results"), "errors.txt").appendText("$case on $runtime, scores against Python: max $worst\n")
            val least = if (classifier.chunkSamples == null) case.json.getInt("least") else 1
            assertRefused("no detector", "--threshold") { classifier.events(case.clips.first().pcm) }
            assertRefused("at least $least", "scores") { classifier.classify(ShortArray((least - 1) * case.channels)) }
        }
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = PythonCase.onEachRuntime("scores")
    }
}

@RunWith(Parameterized::class)
class ScoreStreamParityTest(private val case: PythonCase, private val runtime: Runtime) {
    @Test
    fun `rows come after the warm-up whatever the chunks, and reset and flush each forget all`() {
        runtime.openJoined(case.model).use { classifier ->
            val pcm = case.clips.first().pcm.let { it + it + it + it }
            val collector = Collector()
            val stream = classifier.stream(collector)
            stream.push(case.tooShort)
            stream.flush()
            assertEquals(0, collector.frames)

            case.push(stream, pcm, mostSamples = 1)
            stream.reset()
            val expected = collector.take()
            val tolerance = case.json.getDouble("tolerance").toFloat()
            assertArrayEquals(floatsIn(fixtures.resolve("scores/$case/pushed.values")), expected, tolerance)

            val half = pcm.size / case.channels / 2 * case.channels
            case.push(stream, pcm.copyOf(half), mostSamples = 3000)
            // Another stream must leave this one's windows and variables alone.
            classifier.stream {}.push(pcm, half)
            stream.push(pcm, half)
            stream.flush()
            assertArrayEquals(expected, collector.take(), 0f)
        }
    }

    @Test
    fun `a primed stream scores its first call, and drained it gives the whole recording's rows and starts afresh`() {
        runtime.openJoined(case.model).use { classifier ->
            val pcm = case.clips.first().pcm
            val call = classifier.chunkSamples!! * case.channels
            val collector = Collector()
            val stream = classifier.stream(collector)
            stream.push(pcm)
            collector.take()
            stream.prime()
            stream.push(pcm, 0, call - case.channels)
            assertEquals(0, collector.take().size)
            stream.push(pcm, call - case.channels, case.channels)
            val first = collector.take()
            assertTrue(first.isNotEmpty())

            assertRefused("NaN") { stream.push(FloatArray(call).also { it[call - 1] = Float.NaN }) }
            case.push(stream, pcm.copyOfRange(call, pcm.size), mostSamples = 3000)
            stream.drain()
            assertArrayEquals(classifier.classify(pcm).joined(), first + collector.take(), 0f)
            stream.push(case.tooShort)
            assertEquals(0, collector.take().size)
        }
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = PythonCase.onEachRuntime("scores", "stream")
    }
}
