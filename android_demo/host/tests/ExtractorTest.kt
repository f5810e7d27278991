package tflite.mel

import org.json.JSONObject
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Test
import java.nio.ByteBuffer

class ExtractorTest {
    @Test
    fun `it tells what the model's metadata says`() {
        val facts = listOf("any-length", "fixed", "stream-long-hop").map { name ->
            Case(name).open().use { listOf(it.sampleRate, it.hop, it.bands, it.chunkSamples, it.clipSamples) }
        }
        assertEquals(listOf(16000, 160, 64, null, null), facts[0])
        assertEquals(listOf(16000, 160, 64, null, 12345), facts[1])
        assertEquals(listOf(16000, 450, 64, 900, null), facts[2])
        val spec = Case("stream").open().use { JSONObject(it.spec) }
        assertEquals(7500.0, spec.getJSONArray("stages").getJSONObject(3).getJSONObject("mel").getDouble("fmax"), 0.0)
    }

    @Test
    fun `a clip of a length that the model cannot take is refused`() {
        for (name in listOf("any-length", "fixed", "stream")) {
            Case(name).open().use {
                assertRefused("399 samples", "at least 400") { it.extract(ShortArray(399)) }
                assertRefused("0 samples") { it.extract(FloatArray(0)) }
            }
        }
        Case("fixed").open().use { assertRefused("at most 12345", "--stream") { it.extract(ShortArray(12346)) } }
        Case("fixed-per-clip").open().use { assertRefused("'per_clip'") { it.extract(ShortArray(12344)) } }
        Case("any-length").open().use { assertRefused("memory", "--stream") { it.extract(FloatArray(1 shl 25)) } }
    }

    @Test
    fun `audio that is not at full scale 1 is refused`() {
        Case("any-length").open().use { extractor ->
            assertRefused("NaN", "index 7") { extractor.extract(FloatArray(400).also { it[7] = Float.NaN }) }
            assertRefused("divide by 32768") { extractor.extract(FloatArray(speech.size) { speech[it].toFloat() }) }
        }
    }

    @Test
    fun `floats past full scale clip at an integer input, and do not wrap around`() {
        val square = IntArray(800) { if (it / 20 % 2 == 0) 1 else -1 }
        Case("any-length-pcm-to-int8").open().use { extractor ->
            val fullScale = ShortArray(800) { if (square[it] > 0) Short.MAX_VALUE else Short.MIN_VALUE }
            val clipped = extractor.extract(fullScale)
            assertArrayEquals(clipped.values, extractor.extract(FloatArray(800) { 1.9f * square[it] }).values, 0f)
        }
    }

    @Test
    fun `a value outside the features is refused`() {
        val features = Case("any-length").open().use { it.extract(ShortArray(560)) }
        assertRefused("band 64") { features[0, 64] }
        assertRefused("frame 2") { features[2, 0] }
        assertRefused("band -1") { features[1, -1] }
    }

    @Test
    fun `a model without state cannot stream`() {
        Case("any-length").open().use { assertRefused("--stream N") { it.stream {} } }
    }

    @Test
    fun `close frees the engine once, and every later call is refused`() {
        var closes = 0
        val extractor = MelExtractor(Case("stream").model) { content ->
            val engine = LiteRtEngine(content)
            object : Engine by engine {
                override fun close() = engine.close().also { closes++ }
            }
        }
        val stream = extractor.stream {}
        extractor.close()
        extractor.close()
        assertEquals(1, closes)
        assertRefused("closed") { extractor.extract(speech) }
        assertRefused("closed") { extractor.stream {} }
        assertRefused("closed") { stream.push(ShortArray(1)) }
        assertRefused("closed") { stream.flush() }
        assertRefused("closed") { stream.reset() }
    }

    @Test
    fun `an engine's failure is explained`() {
        val model = Case("any-length").model
        assertRefused("could not load", "no such op") { MelExtractor(model) { error("no such op") } }
        val failing = MelExtractor(model) { content ->
            object : Engine by LiteRtEngine(content) {
                override fun run(inputs: Array<ByteBuffer>, outputs: Array<ByteBuffer>) = error("out of memory")
            }
        }
        failing.use { assertRefused("could not run", "out of memory") { it.extract(speech) } }
    }
}
