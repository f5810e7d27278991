package tflite.mel.demo

import java.util.concurrent.Executors
import java.util.concurrent.Future

/** Runs jobs on one thread, so that each has let go of the microphone before the next asks for it. */
class Worker {
    private val thread = Executors.newSingleThreadExecutor()
    private var current: Future<*>? = null

    /** Stops the current job and starts this one. */
    fun start(onFailure: (Throwable) -> Unit, job: () -> Unit) {
        stop()
        // An Error too is reported: a native library that fails to load throws one, and a Future would hide it.
        current = thread.submit { runCatching(job).onFailure(onFailure) }
    }

    /** Interrupts the current job, and does not wait for it. */
    fun stop() {
        current?.cancel(true)
    }

    fun shutDown() {
        thread.shutdownNow()
    }
}
