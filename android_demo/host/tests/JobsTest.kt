package tflite.mel.demo

import org.junit.After
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertFalse
import org.junit.Assert.assertThrows
import org.junit.Assert.assertTrue
import org.junit.Test
import tflite.mel.MelExtractor
import tflite.mel.setting
import tflite.mel.speech
import java.awt.image.BufferedImage
import java.io.File
import java.io.IOException
import javax.imageio.ImageIO

private class Screen : Display {
    lateinit var spectrogram: Spectrogram
    lateinit var result: SelfTestResult
    val readings = ArrayList<Reading>()
    var redraws = 0

    override fun show(spectrogram: Spectrogram) {
        this.spectrogram = spectrogram
    }

    override fun redraw() {
        redraws++
    }

    override fun report(reading: Reading) {
        readings += reading
    }

    override fun report(result: SelfTestResult) {
        this.result = result
    }
}

/** Plays [speech], and calls [atEnd] with its last chunk. */
private class Playback(private val atEnd: () -> Unit) : AudioSource {
    private var position = 0
    var isClosed = false

    override fun read(chunk: ShortArray) {
        speech.copyInto(chunk, 0, position, position + chunk.size)
        position += chunk.size
        if (position == speech.size) atEnd()
    }

    override fun close() {
        isClosed = true
    }
}

/** The app's two jobs, with its own assets, on the interpreter that it ships. */
class JobsTest {
    private val assets = File(setting("assets"))
    private val bundled = Bundled { assets.resolve(it).inputStream() }
    private val extractor = MelExtractor(bundled.model())
    private val screen = Screen()

    @After
    fun close() {
        Thread.interrupted()
        extractor.close()
    }

    @Test
    fun `listening draws the latest four seconds, and closes the source when it is interrupted`() {
        val source = Playback { Thread.currentThread().interrupt() }
        val levels = bundled.levels()
        listen(extractor, levels, screen) { sampleRate -> source.also { assertEquals(16000, sampleRate) } }
        assertTrue(Thread.interrupted() && source.isClosed)
        assertEquals(250, screen.redraws)
        assertEquals(List(10) { 20.0 }, screen.readings.map { it.chunkMs })

        val features = extractor.extract(speech)
        val colors = ColorMap(levels.quietest, levels.loudest)
        val expected = IntArray(400 * 64) { colors.colorOf(features[features.frames - 400 + it % 400, 63 - it / 400]) }
        val picture = screen.spectrogram.picture()
        assertArrayEquals(expected, picture)
        assertTrue("speech should span most of the colours", picture.distinct().size > 180)

        val image = BufferedImage(400, 64, BufferedImage.TYPE_INT_ARGB).apply { setRGB(0, 0, 400, 64, picture, 0, 400) }
        assertTrue(ImageIO.write(image, "png", File(setting("results"), "spectrogram.png")))
    }

    @Test
    fun `a source that fails is closed`() {
        val source = Playback { throw IOException() }
        assertThrows(IOException::class.java) { listen(extractor, bundled.levels(), screen) { source } }
        assertTrue(source.isClosed)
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
    fun `the self-test passes`() {
        selfTest(extractor, bundled, screen)
        File(setting("results"), "errors.txt").appendText("self-test: max %.5f dB\n".format(screen.result.worstErrorDb))
        assertTrue(screen.result.passed)
        assertEquals(98, screen.spectrogram.width)
    }

    @Test
    fun `the self-test fails on another clip`() {
        fun withClip(change: (ByteArray) -> ByteArray) = Bundled { name ->
            assets.resolve(name).readBytes().let { if (name == "clip.s16le") change(it) else it }.inputStream()
        }
        selfTest(extractor, withClip { it.copyOfRange(2, it.size) }, screen)
        assertFalse(screen.result.passed)
        assertThrows(IllegalStateException::class.java) { selfTest(extractor, withClip { it.copyOf(8000) }, screen) }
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
