package tflite.mel

import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertThrows
import org.junit.Test
import java.nio.ByteBuffer

/** An engine as one would write it for formats 1 and 2. */
private class MonoEngine(content: ByteBuffer) : Engine {
    private val engine = LiteRtEngine(content)

    override fun resize(samples: Int) = engine.resize(samples)

    override fun run(inputs: Array<ByteBuffer>, outputs: Array<ByteBuffer>) = engine.run(inputs, outputs)

    override fun close() = engine.close()
}

/** What formats 3 and 4 and joined models cannot do. */
class LimitsTest {
    private fun extractor(name: String) = Runtime.LITERT.open(PythonCase("features", name).model)

    private fun classifier(name: String) = Runtime.LITERT.openJoined(PythonCase("scores", name).model)

    @Test
    fun `lengths count input samples, and a hop that is no whole number is refused`() {
        extractor("stream-44k-stereo-reflect").use {
            assertEquals(listOf<Any?>(441, 441, 100.0), listOf(it.hop, it.chunkSamples, it.frameRate))
        }
        extractor("stream-22k-fractional-hop").use { extractor ->
            assertEquals(100.0, extractor.frameRate, 0.0)
            assertRefused("220.5", "frameRate") { extractor.hop }
        }
        extractor("fixed-48k-stereo").use {
            assertEquals(20000, it.clipSamples)
            assertRefused("20001 samples", "at most 20000") { it.extract(ShortArray(40002)) }
        }
        classifier("stream-sliding-window").use { assertEquals(700 to null, it.chunkSamples to it.clipSamples) }
        classifier("fixed-uint8").use { assertEquals(null to 1360, it.chunkSamples to it.clipSamples) }
    }

    @Test
    fun `a sample without all its channels is refused, and leaves a stream as it was`() {
        val clip = PythonCase("features", "stream-three-channels-emphasis").clips.first().pcm
        extractor("stream-three-channels-emphasis").use {
            assertRefused("3 interleaved channels", "4000 values") { it.extract(clip.copyOf(4000)) }
            val collector = Collector()
            val stream = it.stream(collector)
            assertRefused("3 interleaved channels") { stream.push(clip, 0, 4) }
            assertRefused("3 interleaved channels") { stream.push(FloatArray(2)) }
            stream.push(clip)
            stream.flush()
            assertArrayEquals(it.extract(clip).table(), collector.take(), 0f)
        }
    }

    @Test
    fun `a clip that would overflow the resampler's sizes is refused`() {
        val values = 2 * (Int.MAX_VALUE / 160 + 1)
        extractor("any-length-44k-stereo").use { assertRefused("resamples at most") { it.extract(FloatArray(values)) } }
    }

    @Test
    fun `flattened features have no frames or bands`() {
        extractor("any-length-flat").use { extractor ->
            val features = extractor.extract(speech)
            assertRefused("output.flatten") { extractor.bands }
            assertRefused("output.flatten") { features.frames }
            assertRefused("output.flatten") { features[0, 0] }
        }
    }

    @Test
    fun `an engine without the newer resize runs mono models, and is told what others need`() {
        val mono = PythonCase("features", "any-length-multiple-48k")
        MelExtractor(mono.model, ::MonoEngine).use {
            assertArrayEquals(mono.clips.first().shape, it.extract(mono.clips.first().pcm).shape)
        }
        for (name in listOf("any-length-44k-stereo", "any-length-later-multiple")) {
            MelExtractor(PythonCase("features", name).model, ::MonoEngine).use {
                assertRefused("Engine.resize(shape)") { it.extract(speech) }
            }
        }
    }

    @Test
    fun `a classifier needs a joined model, and its stream one that was joined to stream`() {
        assertRefused("MelExtractor", "tflite-mel join") {
            MelClassifier(Case("stream").model) { throw AssertionError("The file reached the engine") }
        }
        classifier("fixed-uint8").use {
            assertRefused("Join it with --stream N") { it.stream {} }
            assertRefused("at most 1360") { it.classify(speech) }
            assertRefused("NaN") { it.classify(FloatArray(1360) { Float.NaN }) }
        }
    }

    @Test
    fun `a stream of scores refuses audio after its listener threw, and after close`() {
        val classifier = classifier("stream-stateful")
        val stream = classifier.stream { throw ArithmeticException() }
        assertThrows(ArithmeticException::class.java) { stream.push(speech) }
        assertRefused("reset()") { stream.push(speech) }
        classifier.close()
        assertRefused("closed") { stream.reset() }
        assertRefused("closed") { classifier.classify(speech) }
    }
}
