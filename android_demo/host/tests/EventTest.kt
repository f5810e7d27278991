package tflite.mel

import org.json.JSONObject
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Test
import org.junit.runner.RunWith
import org.junit.runners.Parameterized

/** The cases of event_fixtures.py, on both runtimes, against what was said and against Python's events. */
@RunWith(Parameterized::class)
class EventTest(name: String, private val runtime: Runtime) {
    private val folder = fixtures.resolve("events/$name")
    private val json = JSONObject(folder.resolve("case.json").readText())
    private val model = folder.resolve("model.tflite").readBytes()
    private val pcm = pcmIn(folder.resolve("audio.s16le"))

    private fun assertAsInPython(key: String, events: List<Event>) {
        val expected = with(json.getJSONArray(key)) { List(length(), ::getJSONObject) }
        assertEquals(expected.map { it.getString("label") to it.getInt("index") }, events.map { it.label to it.index })
        for ((python, event) in expected.zip(events)) {
            val fields = mapOf("seconds" to event.seconds, "end" to event.end, "score" to event.score.toDouble())
            for ((field, value) in fields) {
                assertEquals(field, python.getDouble(field), value, json.getJSONObject("tolerances").getDouble(field))
            }
        }
    }

    @Test
    fun `a recording gives exactly the events that are in it`() {
        runtime.openJoined(model).use { classifier ->
            val events = classifier.events(pcm)
            assertEquals(json.getJSONArray("labels").strings(), events.map { it.label })
            assertAsInPython("events", events)
            val detector = with(json.getJSONObject("detector")) {
                val ignored = with(getJSONArray("ignored")) { List(length(), ::getInt) }
                Detector(getDouble("threshold"), getInt("smooth"), ignored)
            }
            assertEquals(detector, classifier.detector)
        }
    }

    @Test
    fun `a stream gives events and scores in any chunks, and its time starts again with each recording`() {
        runtime.openJoined(model).use { classifier ->
            val (found, rows) = EventList() to Collector()
            val stream = classifier.eventStream(rows, found)
            stream.prime()
            for (start in pcm.indices step 1001) stream.push(pcm, start, minOf(1001, pcm.size - start))
            stream.drain()
            assertAsInPython("events", found.events)
            assertArrayEquals(classifier.classify(pcm).flatMap { it.asList() }.toFloatArray(), rows.take(), 0f)

            found.events.clear()
            stream.push(pcm)
            assertAsInPython("unprimed", found.events)
        }
    }

    companion object {
        @JvmStatic
        @Parameterized.Parameters(name = "{0} on {1}")
        fun cases() = fixtures.resolve("events").list()!!.sorted().flatMap { name ->
            Runtime.entries.map { arrayOf<Any>(name, it) }
        }
    }
}
