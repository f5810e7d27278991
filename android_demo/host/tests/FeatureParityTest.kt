package tflite.mel

import org.junit.After
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Test
import org.junit.runner.RunWith
import org.junit.runners.Parameterized
import java.io.File

/** Front ends of formats 3 and 4, on both runtimes, against Python's Extractor. */
@RunWith(Parameterized::class)
class FeatureParityTest(private val case: PythonCase, private val runtime: Runtime) {
    private val extractor = runtime.open(case.model)
    private val tolerances = Tolerances(case.json.getJSONObject("tolerances"))

    @After
    fun close() = extractor.close()

    @Test
    fun `clips of each length match, in their layout`() {
        assertEquals(case.sampleRate to case.channels, extractor.sampleRate to extractor.channels)
        val errors = (case.clips + case.clips.first()).map { clip ->
            val features = extractor.extract(clip.pcm)
            assertArrayEquals("$clip", clip.shape, features.shape)
            if (clip.table != null) {
                assertEquals(extractor.bands, features.bands)
                tolerances.assertHold(features.table(), clip.table, "$clip, by value")
            }
            tolerances.assertHold(features.values, clip.values, "$clip")
        }
        File(setting("results"), "errors.txt").appendText("$case on $runtime, against Python: ${errors.worst()}\n")
        assertRefused("at least ${case.json.getInt("least")}") { extractor.extract(case.tooShort) }
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = PythonCase.onEachRuntime("features")
    }
}

@RunWith(Parameterized::class)
class FeatureStreamParityTest(private val case: PythonCase, private val runtime: Runtime) {
    @Test
    fun `one stream gives clip after clip, whatever the chunks and whatever came before`() {
        runtime.open(case.model).use { extractor ->
            val collector = Collector()
            val stream = extractor.stream(collector)
            stream.push(case.tooShort)
            stream.flush()
            assertEquals(0, collector.frames)
            for (clip in case.clips) {
                for (mostSamples in listOf(1, 3000)) {
                    case.push(stream, clip.pcm, mostSamples)
                    stream.flush()
                    assertArrayEquals("$clip", extractor.extract(clip.pcm).table(), collector.take(), 0f)
                }
                stream.push(clip.pcm)
                stream.reset()
                collector.take()
            }
        }
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = PythonCase.onEachRuntime("features", "stream")
    }
}
