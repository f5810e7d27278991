package tflite.mel.demo

import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Test

class ScoreboardTest {
    private val labels = listOf("a", "b", "-")
    private val words = ArrayList<String>()
    private val scoreboard = Scoreboard(labels, words::add)

    /** Each letter is a row that is sure of that label. */
    private fun add(rows: String) {
        for (letter in rows) scoreboard.add(FloatArray(3) { if (labels[it][0] == letter) 1f else 0f })
    }

    @Test
    fun `a word takes three rows, and other sound is never one`() {
        add("aa-----bb-abab")
        assertEquals(emptyList<String>(), words)
        add("bb")
        assertEquals(listOf("b"), words)
    }

    @Test
    fun `a word is reported once, until its score has fallen`() {
        add("aaaaaa--aaa")
        assertEquals(listOf("a") to 0, words to scoreboard.held)
        add("---")
        assertEquals(-1, scoreboard.held)
        add("aaabbb")
        assertEquals(listOf("a", "a", "b"), words)
    }

    @Test
    fun `the bars are the mean of the latest three rows`() {
        add("aabb-")
        assertArrayEquals(floatArrayOf(0f, 2 / 3f, 1 / 3f), FloatArray(3).also(scoreboard::copyTo), 1e-6f)
    }
}
