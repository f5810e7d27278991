package tflite.mel

import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Test
import org.junit.runner.RunWith
import org.junit.runners.Parameterized

/** Recordings that are longer than one call covers, on both runtimes, against Python's `Extractor.clips`. */
@RunWith(Parameterized::class)
class ClipsTest(private val case: PythonCase, private val runtime: Runtime) {
    private val isJoined = case.json.has("row_size")
    private val older = fixtures.resolve("clips/$case/older.tflite").readBytes()

    /** The model's step, and the values of each clip. */
    private fun clipsOf(model: ByteArray, pcm: ShortArray): Pair<Int?, List<List<Float>>> = if (isJoined) {
        runtime.openJoined(model).use { it.clipStep to it.clips(pcm).map { rows -> rows.flatMap(FloatArray::asList) } }
    } else {
        runtime.open(model).use { it.clipStep to it.clips(pcm).map { features -> features.values.asList() } }
    }

    private fun assertAsInPython(model: ByteArray) = case.clips.forEach { recording ->
        val (step, clips) = clipsOf(model, recording.pcm)
        assertEquals("$recording", case.json.getInt("step") to recording.shape[0], step to clips.size)
        val values = clips.flatten().toFloatArray()
        if (isJoined) {
            assertArrayEquals("$recording", recording.values, values, case.json.getDouble("tolerance").toFloat())
        } else {
            Tolerances(case.json.getJSONObject("tolerances")).assertHold(values, recording.values, "$recording")
        }
    }

    @Test
    fun `clips cover a recording of each length`() {
        assertAsInPython(case.model)
        assertRefused("at least ${case.json.getInt("least")}") { clipsOf(case.model, case.tooShort) }
    }

    @Test
    fun `a file without a step gives the same clips, or refuses a long recording`() {
        if (!case.json.getBoolean("needs_its_step")) return assertAsInPython(older)
        for (recording in case.clips.filter { it.shape[0] > 1 }) {
            assertRefused("Convert it again") { clipsOf(older, recording.pcm) }
        }
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = PythonCase.onEachRuntime("clips")
    }
}
