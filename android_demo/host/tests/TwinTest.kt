package tflite.mel

import org.junit.Assert.assertArrayEquals
import org.junit.Test
import org.junit.runner.RunWith
import org.junit.runners.Parameterized

/** Quantized tolerances are statistics, which a few wrong frames at an edge could pass. This compares every value. */
@RunWith(Parameterized::class)
class TwinTest(private val case: Case, private val runtime: Runtime) {
    @Test
    fun `a streaming model gives what a fixed-length one does`() {
        val clip = case.clips.first().pcm
        val whole = runtime.open(case.twin!!).use { it.extract(clip) }.values
        val streamed = case.open(runtime).use { it.extract(clip) }.values
        // Float rounding can tip a value to the next step of an int8 output.
        val share = if ("to-int8" in case.toString()) 0.005f else 0.001f
        assertArrayEquals(whole, streamed, share * (whole.max() - whole.min()))
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = Case.onEachRuntime("stream").filter { (it[0] as Case).twin != null }
    }
}
