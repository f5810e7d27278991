package tflite.mel.demo

import org.junit.After
import org.junit.Assert.assertEquals
import org.junit.Assert.assertNotSame
import org.junit.Test
import java.util.concurrent.LinkedBlockingQueue
import java.util.concurrent.TimeUnit

class WorkerTest {
    private val worker = Worker()
    private val events = LinkedBlockingQueue<Any>()

    @After
    fun close() = worker.shutDown()

    /** The limit only keeps a broken worker from hanging the tests. */
    private fun nextEvent(): Any = checkNotNull(events.poll(60, TimeUnit.SECONDS)) { "Nothing happened" }

    private fun startEndless(name: String) = worker.start(events::add) {
        events += "$name started"
        while (!Thread.currentThread().isInterrupted) Thread.yield()
        events += "$name ended"
    }

    @Test
    fun `a job ends before the next starts, and when it is stopped`() {
        startEndless("first")
        assertEquals("first started", nextEvent())
        startEndless("second")
        assertEquals(listOf("first ended", "second started"), List(2) { nextEvent() })
        worker.stop()
        assertEquals("second ended", nextEvent())
    }

    @Test
    fun `a job runs off the caller's thread, and even an Error is reported`() {
        val failure = UnsatisfiedLinkError()
        worker.start(events::add) {
            events += Thread.currentThread()
            throw failure
        }
        assertNotSame(Thread.currentThread(), nextEvent())
        assertEquals(failure, nextEvent())
    }
}
