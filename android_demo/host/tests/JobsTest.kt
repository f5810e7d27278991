package tflite.mel.demo

import org.json.JSONObject
import org.junit.After
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertFalse
import org.junit.Assert.assertThrows
import org.junit.Assert.assertTrue
import org.junit.Test
import tflite.mel.Collector
import tflite.mel.MelExtractor
import tflite.mel.fixtures
import tflite.mel.pcmIn
import tflite.mel.setting
import java.awt.image.BufferedImage
import java.io.File
import java.io.IOException
import javax.imageio.ImageIO

private class Screen : Display {
    lateinit var spectrogram: Spectrogram
    lateinit var result: SelfTestResult
    val readings = ArrayList<Reading>()
    val words = ArrayList<String>()
    val seconds = ArrayList<Double>()
    val highlighted = ArrayList<String?>()
    var scores: LatestScores? = null
    var sampleRate = 0
    var redraws = 0

    override fun show(spectrogram: Spectrogram, scores: LatestScores?, sampleRate: Int) {
        this.spectrogram = spectrogram
        this.scores = scores
        this.sampleRate = sampleRate
    }

    override fun heard(word: String, seconds: Double) {
        words += word
        this.seconds += seconds
    }

    override fun redraw() {
        redraws++
        val word = scores?.run { labels.getOrNull(heard) }
        if (word != highlighted.lastOrNull()) highlighted += word
    }

    override fun report(reading: Reading) {
        readings += reading
    }

    override fun report(result: SelfTestResult) {
        this.result = result
    }
}

/** Plays what demo_fixtures.py wrote, and calls [atEnd] with its last chunk. */
private class Playback(override val sampleRate: Int, private val atEnd: () -> Unit = {}) : AudioSource {
    val pcm = pcmIn(fixtures.resolve("microphone/$sampleRate.s16le"))
    private var position = 0
    var isClosed = false

    private val facts = JSONObject(fixtures.resolve("microphone/$sampleRate.json").readText())
    val seconds = with(facts.getJSONArray("seconds")) { DoubleArray(length(), ::getDouble) }

    fun words(key: String): List<String> = with(facts.getJSONArray(key)) { List(length(), ::getString) }

    override fun read(chunk: ShortArray) {
        pcm.copyInto(chunk, 0, position, position + chunk.size)
        position += chunk.size
        if (position == pcm.size) atEnd()
    }

    override fun close() {
        isClosed = true
    }
}

/** The app's two jobs, with its own assets, on the interpreter that it ships. */
class JobsTest {
    private val assets = File(setting("assets"))
    private val bundled = Bundled { assets.resolve(it).inputStream() }
    private val rates = ratesToTry(null)
    private var screen = Screen()

    @After
    fun clearInterruption() {
        Thread.interrupted()
    }

    private fun listenToAll(rate: Int) = Playback(rate) { Thread.currentThread().interrupt() }.also {
        screen = Screen()
        listen(it, bundled, screen)
        assertTrue(Thread.interrupted() && it.isClosed)
    }

    @Test
    fun `listening draws the latest four seconds at either rate, and closes the source when it is interrupted`() {
        for (rate in rates) {
            val pcm = listenToAll(rate).pcm
            assertEquals(rate, screen.sampleRate)
            assertEquals(pcm.size / (rate / 50), screen.redraws)
            assertEquals(List(pcm.size / (rate / 2)) { 20.0 }, screen.readings.map { it.chunkMs })

            val frames = Collector()
            MelExtractor(bundled.spectrogramModel(rate)).use { it.stream(frames).push(pcm) }
            val latest = frames.take().takeLast(400 * 64)
            val colors = with(bundled.levels()) { ColorMap(quietest, loudest) }
            val picture = screen.spectrogram.picture()
            assertArrayEquals(IntArray(400 * 64) { colors.colorOf(latest[it % 400 * 64 + 63 - it / 400]) }, picture)
            assertTrue("speech should span most of the colours", picture.distinct().size > 180)

            val image = BufferedImage(400, 64, BufferedImage.TYPE_INT_ARGB)
            image.setRGB(0, 0, 400, 64, picture, 0, 400)
            assertTrue(ImageIO.write(image, "png", File(setting("results"), "spectrogram.png")))
        }
    }

    @Test
    fun `listening hears the digits that were spoken, and no other words than Python does`() {
        for (rate in rates) {
            val source = listenToAll(rate)
            assertEquals(source.words("heard"), screen.words)
            assertEquals(source.words("spoken"), screen.words.take(source.words("spoken").size))
            // Another interpreter may round a score to the other side of the threshold, which moves it by one call.
            assertArrayEquals(source.seconds, screen.seconds.toDoubleArray(), 0.061)
            assertEquals(screen.words.flatMap { listOf(it, null) }, screen.highlighted)
            assertEquals(1f, FloatArray(11).also(screen.scores!!::copyTo).sum(), 0.03f)
        }
    }

    @Test
    fun `a source that fails is closed, and so is one whose model does not load`() {
        val source = Playback(48000) { throw IOException() }
        assertThrows(IOException::class.java) { listen(source, bundled, screen) }
        val unused = Playback(48000)
        assertThrows(IOException::class.java) { listen(unused, Bundled { throw IOException() }, screen) }
        assertTrue(source.isClosed && unused.isClosed)
    }

    @Test
    fun `the device's own rate comes first, and the other is the fallback`() {
        val reported = listOf("48000", "96000", "44100", "16000", "0", "", null)
        assertEquals(List(2) { listOf(48000, 44100) } + List(5) { listOf(44100, 48000) }, reported.map(::ratesToTry))

        fun openedOf(vararg working: Int) =
            openFirst(ratesToTry("48000")) { if (it in working) Playback(it) else throw IOException("$it") }.sampleRate
        assertEquals(48000, openedOf(44100, 48000))
        assertEquals(44100, openedOf(44100))
        assertEquals("44100", assertThrows(IOException::class.java) { openedOf() }.message)
    }

    @Test
    fun `the meter sums up each half second by itself`() {
        val meter = LiveMeter(chunkMs = 250.0)
        val silence = ShortArray(2)
        val chunks = listOf(shortArrayOf(0, 1) to 9, silence to 1, silence to 1, silence to 3)
        assertEquals(
            listOf(null, Reading(250.0, 5.0, 9.0, isSilent = false), null, Reading(250.0, 2.0, 3.0, isSilent = true)),
            chunks.map { (chunk, milliseconds) -> meter.add(chunk, milliseconds * 1_000_000L) },
        )
    }

    @Test
    fun `the self-test passes at either rate`() {
        for ((rate, frames) in mapOf(48000 to 48, 44100 to 52)) {
            selfTest(rate, bundled, screen)
            val line = "self-test at $rate Hz: max %.5f dB\n".format(screen.result.worstErrorDb)
            File(setting("results"), "errors.txt").appendText(line)
            assertTrue(line, screen.result.passed)
            assertEquals(frames, screen.spectrogram.width)
        }
    }

    @Test
    fun `the self-test fails on another clip`() {
        fun withClip(change: (ByteArray) -> ByteArray) = Bundled { name ->
            assets.resolve(name).readBytes().let { if (name == "clip.s16le") change(it) else it }.inputStream()
        }
        selfTest(48000, withClip { it.copyOfRange(2, it.size) }, screen)
        assertFalse(screen.result.passed)
        assertThrows(IllegalStateException::class.java) { selfTest(48000, withClip { it.copyOf(8000) }, screen) }
    }

    @Test
    fun `the self-test passes over only values that are quiet in both`() {
        fun errorOf(loud: Float, quiet: Float) =
            worstErrorDb(listOf(loud, quiet), floatArrayOf(0f, -50f), dbPerUnit = 2f)
        assertEquals(1f, errorOf(0.5f, -45f), 0f)
        assertEquals(40f, errorOf(0f, -30f), 0f)
        assertFalse(SelfTestResult(errorOf(Float.NaN, -50f)).passed)
        assertFalse(SelfTestResult(errorOf(0f, Float.NEGATIVE_INFINITY)).passed)
    }
}
