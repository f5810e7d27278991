package tflite.mel

import org.junit.After
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Test
import org.junit.runner.RunWith
import org.junit.runners.Parameterized
import java.io.File

/** Every kind of model, on both runtimes, against the full TensorFlow graph. */
@RunWith(Parameterized::class)
class WholeClipTest(private val case: Case, private val runtime: Runtime) {
    private val extractor = case.open(runtime)

    @After
    fun close() = extractor.close()

    @Test
    fun `clips of each length match the reference, in its layout`() {
        // The first comes again, so that a model of any length grows as well as shrinks.
        val errors = (case.clips + case.clips.first()).map { clip ->
            val features = extractor.extract(clip.pcm)
            assertArrayEquals(clip.shape, features.shape)
            assertEquals(extractor.bands, features.bands)
            case.tolerances.assertHold(features.table(), clip.table, "${clip.pcm.size} samples, by value")
            case.tolerances.assertHold(features.values, clip.values, "${clip.pcm.size} samples")
        }
        File(setting("results"), "errors.txt").appendText("$case on $runtime: ${errors.worst()}\n")
    }

    @Test
    fun `floats give what PCM gives`() {
        val clip = case.clips.first()
        assertArrayEquals(extractor.extract(clip.pcm).values, extractor.extract(clip.floats).values, 0f)
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = Case.onEachRuntime("")
    }
}
