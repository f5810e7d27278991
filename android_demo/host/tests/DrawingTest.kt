package tflite.mel.demo

import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertTrue
import org.junit.Test
import java.awt.Color

fun Spectrogram.picture() = IntArray(width * bands).also(::copyTo)

fun brightness(argb: Int) = with(Color(argb)) { 0.2126 * red + 0.7152 * green + 0.0722 * blue }

class DrawingTest {
    private val colors = ColorMap(low = -8f, high = 8f)

    @Test
    fun `colours run from black through magenta to pale yellow, and stay there outside the range`() {
        for (value in listOf(-8f, -100f, Float.NEGATIVE_INFINITY, Float.NaN)) {
            assertEquals(0xFF000004.toInt(), colors.colorOf(value))
        }
        assertEquals(0xFFB6367A.toInt(), colors.colorOf(0f))
        for (value in listOf(8f, 100f, Float.POSITIVE_INFINITY)) assertEquals(0xFFFCFDBF.toInt(), colors.colorOf(value))
    }

    @Test
    fun `louder is brighter, in small steps`() {
        val steps = (-80..80).map { brightness(colors.colorOf(it / 10f)) }.zipWithNext { a, b -> b - a }
        assertTrue(steps.toString(), steps.all { it >= 0 && it < 5 })
    }

    @Test
    fun `frames enter on the right with band 0 at the bottom, and leave on the left`() {
        val spectrogram = Spectrogram(width = 3, bands = 2, colors)
        fun assertShows(vararg values: Int) =
            assertArrayEquals(values.map { colors.colorOf(it.toFloat()) }.toIntArray(), spectrogram.picture())

        assertShows(-8, -8, -8, -8, -8, -8)
        spectrogram.add(floatArrayOf(1f, -1f))
        assertShows(-8, -8, -1, -8, -8, 1)
        for (value in 2..3) spectrogram.add(floatArrayOf(value.toFloat(), -value.toFloat()))
        assertShows(-1, -2, -3, 1, 2, 3)
        for (value in 4..7) spectrogram.add(floatArrayOf(value.toFloat(), -value.toFloat()))
        assertShows(-5, -6, -7, 5, 6, 7)
    }
}
